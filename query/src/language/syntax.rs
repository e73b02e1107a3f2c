//! The text of a query as a tree. Nothing here knows what a term means.

use std::ops::Range;

use crate::limits::{QUERY_CHARS_MAX, QUERY_DEPTH_MAX, QUERY_TERMS_MAX};
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Tree<T> {
    And(Vec<Tree<T>>),
    Or(Vec<Tree<T>>),
    Not(Box<Tree<T>>),
    Term(T),
}

impl<T> Tree<T> {
    /// In the order in which they stand, each with whether it is itself negated.
    pub fn leaves(&self) -> Vec<(&T, bool)> {
        match self {
            Tree::And(trees) | Tree::Or(trees) => trees.iter().flat_map(Tree::leaves).collect(),
            Tree::Not(tree) => match &**tree {
                Tree::Term(term) => vec![(term, true)],
                tree => tree.leaves(),
            },
            Tree::Term(term) => vec![(term, false)],
        }
    }

    pub fn try_map<U, E>(
        self,
        map: &mut impl FnMut(T) -> std::result::Result<U, E>,
    ) -> std::result::Result<Tree<U>, E> {
        let mut all = |trees: Vec<Tree<T>>| trees.into_iter().map(|tree| tree.try_map(map)).collect();
        match self {
            Tree::And(trees) => std::result::Result::map(all(trees), Tree::And),
            Tree::Or(trees) => all(trees).map(Tree::Or),
            Tree::Not(tree) => Ok(Tree::Not(Box::new(tree.try_map(map)?))),
            Tree::Term(term) => map(term).map(Tree::Term),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    Equal,
    Matches,
    Less,
    AtMost,
    More,
    AtLeast,
}

/// Longest first. `true` negates.
const OPERATORS: [(&str, Operator, bool); 8] = [
    ("!=", Operator::Equal, true),
    ("!~", Operator::Matches, true),
    (">=", Operator::AtLeast, false),
    ("<=", Operator::AtMost, false),
    ("=", Operator::Equal, false),
    ("~", Operator::Matches, false),
    (">", Operator::More, false),
    ("<", Operator::Less, false),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Written {
    /// Inside quotes a `*` is itself.
    Text {
        text: String,
        quoted: bool,
    },
    Regex(String),
    Field {
        name: String,
        operator: Operator,
        value: String,
        quoted: bool,
    },
}

/// A term, and the characters of the query that it (or its value) takes.
pub type Placed = (Written, Range<usize>);

pub fn parse(query: &str) -> Result<Tree<Placed>> {
    let chars: Vec<char> = query.chars().take(QUERY_CHARS_MAX + 1).collect();
    if chars.len() > QUERY_CHARS_MAX {
        return Err(Error::invalid(format!("the query is over {QUERY_CHARS_MAX} characters; shorten it")));
    }
    let mut reader = QueryParser { chars, at: 0, depth: 0, terms: 0 };
    reader.skip_spaces();
    if reader.peek().is_none() {
        return Ok(Tree::And(Vec::new()));
    }
    let tree = reader.alternatives()?;
    match reader.peek() {
        None => Ok(tree),
        Some(_) => Err(reader.stray_bracket()),
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "_.-@".contains(c)
}

fn starts_name(c: char) -> bool {
    c.is_alphabetic() || "_@".contains(c)
}

/// Whether a query can test a field of this name.
pub fn is_name(text: &str) -> bool {
    text.starts_with(starts_name) && text.chars().all(is_in_name)
}

/// As a phrase, or as a value in which nothing is a wildcard.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

struct QueryParser {
    chars: Vec<char>,
    at: usize,
    depth: usize,
    terms: usize,
}

impl QueryParser {
    fn peek(&self) -> Option<char> {
        self.chars.get(self.at).copied()
    }

    fn skip_spaces(&mut self) {
        while self.peek().is_some_and(char::is_whitespace) {
            self.at += 1;
        }
    }

    fn ends_term(&self, at: usize) -> bool {
        self.chars.get(at).is_none_or(|&c| c.is_whitespace() || c == ')')
    }

    fn starts_with(&self, at: usize, text: &str) -> bool {
        text.chars()
            .zip(at..)
            .all(|(c, at)| self.chars.get(at).is_some_and(|got| got.eq_ignore_ascii_case(&c)))
    }

    fn at_keyword(&self, word: &str) -> bool {
        let end = self.at + word.len();
        self.starts_with(self.at, word) && (self.ends_term(end) || self.chars[end] == '(')
    }

    fn stray_bracket(&self) -> Error {
        Error::at(self.at..self.at + 1, "this bracket closes nothing; remove it, or put the text in quotes")
    }

    /// Steps over a keyword, which needs a term on each side.
    fn keyword(&mut self, word: &str, has_left: bool) -> Result<()> {
        let place = self.at..self.at + word.len();
        self.at = place.end;
        self.skip_spaces();
        match has_left && !self.ends_term(self.at) && !self.at_keyword("or") && !self.at_keyword("and") {
            true => Ok(()),
            false => Err(Error::at(
                place,
                format!("`{word}` needs a term on each side; to find the word itself, write \"{word}\""),
            )),
        }
    }

    /// `not found` is two words. Before a field or a bracket, `not` is a habit from other languages.
    fn refuse_not(&self) -> Result<()> {
        if !self.at_keyword("not") {
            return Ok(());
        }
        let place = self.at..self.at + "not".len();
        let mut next = self.chars[place.end..].iter().skip_while(|c| c.is_whitespace());
        match next.find(|&&c| !is_in_name(c)) {
            Some('(' | '=' | '!' | '~' | '<' | '>') => Err(Error::at(
                place,
                "to leave something out, put `-` right before it, as in -status=200; to find this word, write \"not\"",
            )),
            _ => Ok(()),
        }
    }

    fn alternatives(&mut self) -> Result<Tree<Placed>> {
        let mut alternatives = Vec::new();
        let mut all = Vec::new();
        loop {
            self.skip_spaces();
            if self.at_keyword("and") {
                self.keyword("and", !all.is_empty())?;
            } else if self.at_keyword("or") {
                self.keyword("or", !all.is_empty())?;
                alternatives.push(joined(std::mem::take(&mut all), Tree::And));
            } else if !self.ends_term(self.at) {
                self.refuse_not()?;
                all.push(self.operand()?);
            } else {
                alternatives.push(joined(all, Tree::And));
                return Ok(joined(alternatives, Tree::Or));
            }
        }
    }

    fn operand(&mut self) -> Result<Tree<Placed>> {
        let start = self.at;
        let negated = self.peek() == Some('-') && !self.ends_term(start + 1);
        if !negated && self.peek() != Some('(') {
            return self.term();
        }
        self.at += 1;
        self.depth += 1;
        if self.depth > QUERY_DEPTH_MAX {
            let message = format!("the query is nested over {QUERY_DEPTH_MAX} deep; flatten it");
            return Err(Error::at(start..self.at, message));
        }
        let tree = if negated { Tree::Not(Box::new(self.operand()?)) } else { self.bracketed(start)? };
        self.depth -= 1;
        Ok(tree)
    }

    fn bracketed(&mut self, start: usize) -> Result<Tree<Placed>> {
        let tree = self.alternatives()?;
        if self.peek().is_none() {
            return Err(Error::at(start..start + 1, "this bracket is never closed; add `)`"));
        }
        self.at += 1;
        match tree == Tree::And(Vec::new()) {
            true => Err(Error::at(start..self.at, "these brackets are empty; put a term in them")),
            false => Ok(tree),
        }
    }

    fn term(&mut self) -> Result<Tree<Placed>> {
        let start = self.at;
        self.terms += 1;
        if self.terms > QUERY_TERMS_MAX {
            let message = format!("the query has over {QUERY_TERMS_MAX} terms; split it");
            return Err(Error::at(start..self.chars.len(), message));
        }
        if let Some(tree) = self.field()? {
            return Ok(tree);
        }
        let written = match self.regex_end() {
            Some(end) => {
                self.at = end + 1;
                Written::Regex(self.chars[start + 1..end].iter().collect())
            }
            None => {
                let (text, quoted) = self.value(false)?;
                if text.is_empty() {
                    return Err(Error::at(start..self.at, "these quotes are empty; put a phrase in them"));
                }
                Written::Text { text, quoted }
            }
        };
        Ok(Tree::Term((written, start..self.at)))
    }

    fn field(&mut self) -> Result<Option<Tree<Placed>>> {
        let start = self.at;
        let rest = &self.chars[start..];
        let length = rest.iter().take_while(|&&c| is_in_name(c)).count();
        let found = OPERATORS.iter().find(|(sign, ..)| self.starts_with(start + length, sign));
        let named = length > 0 && starts_name(rest[0]);
        let Some(&(sign, operator, negated)) = found.filter(|_| named) else { return Ok(None) };
        let name: String = rest[..length].iter().collect();
        self.at += length + sign.len();
        // `status==200` is a habit from programming, and would silently find nothing.
        self.at += usize::from(sign == "=" && self.peek() == Some('='));
        let value_start = self.at;
        if self.ends_term(value_start) {
            let message =
                format!("`{name}{sign}` needs a value right after it; for none, write {name}{sign}\"\"");
            return Err(Error::at(start..self.at, message));
        }
        let (value, quoted) = self.value(operator == Operator::Matches)?;
        let place = if name.starts_with('@') { start } else { value_start }..self.at;
        let term = Tree::Term((Written::Field { name, operator, value, quoted }, place));
        Ok(Some(if negated { Tree::Not(Box::new(term)) } else { term }))
    }

    /// The closing slash of a regex that starts here. `/favicon.ico` and `/api/users` are paths instead.
    fn regex_end(&self) -> Option<usize> {
        let body = self.chars[self.at..].strip_prefix(&['/'])?;
        let first = &body[..body.iter().take_while(|c| !c.is_whitespace()).count()];
        let is_path = first.last() != Some(&'/')
            && first.iter().all(|&c| c.is_alphanumeric() || "/._-%~".contains(c))
            && (first.is_empty() || first.iter().any(|&c| c == '/' || c == '.'));
        let mut escaped = false;
        let closes = |&at: &usize| {
            let closes = !escaped && self.chars[at] == '/' && self.ends_term(at + 1);
            escaped = !escaped && self.chars[at] == '\\';
            closes
        };
        (self.at + 1..self.chars.len()).find(closes).filter(|&end| !is_path && end > self.at + 1)
    }

    /// Text in quotes, or up to a space or to a bracket that it did not open. Also says whether it was quoted.
    fn value(&mut self, is_regex: bool) -> Result<(String, bool)> {
        let start = self.at;
        let mut text = String::new();
        if self.peek() != Some('"') {
            let mut open = 0;
            let mut escaped = false;
            while let Some(c) =
                self.peek().filter(|&c| !c.is_whitespace() && (c != ')' || open > 0 || escaped))
            {
                open += if escaped { 0 } else { i32::from(c == '(') - i32::from(c == ')') };
                escaped = is_regex && !escaped && c == '\\';
                text.push(c);
                self.at += 1;
            }
            return Ok((text, false));
        }
        loop {
            self.at += 1;
            match (self.peek(), self.chars.get(self.at + 1).copied()) {
                (None, _) => return Err(Error::at(start..self.at, "this quote is never closed; add `\"`")),
                (Some('"'), _) => break,
                (Some('\\'), Some(next @ ('"' | '\\'))) => {
                    text.extend((is_regex && next == '\\').then_some('\\'));
                    text.push(next);
                    self.at += 1;
                }
                (Some(c), _) => text.push(c),
            }
        }
        self.at += 1;
        Ok((text, true))
    }
}

fn joined<T>(mut trees: Vec<Tree<T>>, join: fn(Vec<Tree<T>>) -> Tree<T>) -> Tree<T> {
    if trees.len() == 1 { trees.remove(0) } else { join(trees) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sketch(tree: &Tree<Placed>) -> String {
        let list = |trees: &[Tree<Placed>], by| trees.iter().map(sketch).collect::<Vec<_>>().join(by);
        match tree {
            Tree::And(trees) => format!("[{}]", list(trees, " & ")),
            Tree::Or(trees) => format!("[{}]", list(trees, " | ")),
            Tree::Not(tree) => format!("!{}", sketch(tree)),
            Tree::Term((Written::Text { text, .. }, _)) => format!("<{text}>"),
            Tree::Term((Written::Regex(regex), _)) => format!("re<{regex}>"),
            Tree::Term((Written::Field { name, operator, value, .. }, _)) => {
                format!("{name} {operator:?} <{value}>")
            }
        }
    }

    #[test]
    fn queries_read_as_people_mean_them() {
        let check = |query, expected| assert_eq!(sketch(&parse(query).unwrap()), expected, "{query}");
        check("  ", "[]");
        check("not found a=1", "[<not> & <found> & a Equal <1>]");
        check("a b or c AND -d", "[[<a> & <b>] | [<c> & !<d>]]");
        check("-(a or \"b \\\" c\") order", "[![<a> | <b \" c>] & <order>]");
        check("(status>=500)or(level!=info)", "[status AtLeast <500> | !level Equal <info>]");
        check("/GET \\/a (x|y)/ /x/", "[re<GET \\/a (x|y)> & re<x>]");
        check("/favicon.ico path=/", "[</favicon.ico> & path Equal </>]");
        check("/api/users /login", "[</api/users> & </login>]");
        check("(path~^/(a|b)\\)$)", "path Matches <^/(a|b)\\)$>");
        check("msg~\"a\\\\ \\d\"", "msg Matches <a\\\\ \\d>");
        check("(main() - req-618f a@b.c ?x=1)", "[<main()> & <-> & <req-618f> & <a@b.c> & <?x=1>]");
        check("@label.env=prod status==200", "[@label.env Equal <prod> & status Equal <200>]");
    }

    #[test]
    fn errors_point_at_the_place() {
        let check = |query: &str, expected: Range<usize>, hint| match parse(query) {
            Err(Error::Invalid { message, at }) => {
                assert_eq!(at, Some(expected), "{query}");
                assert!(message.contains(hint), "{message}");
            }
            other => panic!("{query}: {other:?}"),
        };
        check("é \"abc", 2..6, "never closed");
        check("a (b", 2..3, "never closed");
        check("a b)", 3..4, "closes nothing");
        check("a or", 2..4, "each side");
        check("or a", 0..2, "each side");
        check("a ()", 2..4, "empty");
        check("a NOT status=200", 2..5, "put `-`");
        check("not (a or b)", 0..3, "put `-`");
        check("x status>= 5", 2..10, "needs a value");
        check(&"(".repeat(5000), 32..33, "nested");
        check(&"a ".repeat(513), 1024..1026, "terms");
    }

    #[test]
    fn no_text_panics() {
        let alphabet: Vec<char> = "ab or-()\"\\/=~!<*é@ ".chars().collect();
        for seed in 0..5000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let query: String =
                (0..random.usize(..12)).map(|_| alphabet[random.usize(..alphabet.len())]).collect();
            if let Err(Error::Invalid { at: Some(at), .. }) = parse(&query) {
                assert!(at.start < at.end && at.end <= query.chars().count(), "seed {seed}: {query}");
            }
        }
    }
}
