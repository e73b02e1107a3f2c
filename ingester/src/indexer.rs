//! Gathers a part's field index.

use hashbrown::HashSet;
use logweir_parsers::Parsed;
use logweir_store::FieldIndex;

use crate::parsers::IngestParser;

#[derive(Default)]
pub(crate) struct Indexer {
    /// The fields that every source so far has had indexed. `None` before the first.
    pub fields: Option<Vec<String>>,
    /// Of the runs before the latest.
    index: FieldIndex,
    latest_run: u32,
    latest_terms: HashSet<u64>,
    scratch: Vec<u8>,
}

impl Indexer {
    pub fn note_source(&mut self, ingest: &IngestParser) {
        let fields = ingest.indexed.iter().map(|field| &field.text);
        let common = self.fields.get_or_insert_with(|| fields.clone().cloned().collect());
        common.retain(|known| fields.clone().any(|field| field == known));
    }

    /// Takes an event of the run with this number.
    #[inline(always)]
    pub fn add(&mut self, bytes: &[u8], parsed: &Parsed, ingest: &IngestParser, run: u32) {
        let mut scratch = std::mem::take(&mut self.scratch);
        for field in &ingest.indexed {
            parsed
                .text_of(bytes, field, &mut scratch)
                .into_iter()
                .for_each(|value| self.add_value(&field.text, value, run));
        }
        self.scratch = scratch;
    }

    /// A value with commas may be a list. If it is not, its pieces only make the index name a run too many.
    pub fn add_value(&mut self, field: &str, value: &[u8], run: u32) {
        if run != self.latest_run {
            self.file_latest();
            self.latest_run = run;
        }
        self.latest_terms.insert(FieldIndex::term(field, value));
        if value.contains(&b',') {
            self.latest_terms
                .extend(value.split(|&byte| byte == b',').map(|item| FieldIndex::term(field, item)));
        }
    }

    pub fn finish(&mut self) -> &FieldIndex {
        self.file_latest();
        self.index.0.sort_unstable();
        &self.index
    }

    fn file_latest(&mut self) {
        self.index.0.extend(self.latest_terms.drain().map(|term| (term, self.latest_run)));
    }
}
