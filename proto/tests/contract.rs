//! The gRPC contract only grows: every method, field and value in `golden.txt` must stay as it is.

use std::path::Path;

use protox::prost_reflect::DescriptorPool;

fn contract(pool: &DescriptorPool) -> Vec<String> {
    let methods = pool.services().flat_map(|service| Vec::from_iter(service.methods())).map(|method| {
        let side = |is_stream, name: &str| format!("{}{name}", if is_stream { "stream " } else { "" });
        let (input, output) = (
            side(method.is_client_streaming(), method.input().name()),
            side(method.is_server_streaming(), method.output().name()),
        );
        format!("{}({input}) {output}", method.full_name())
    });
    let fields = pool.all_messages().flat_map(|message| Vec::from_iter(message.fields())).map(|field| {
        let label = if field.is_list() {
            "repeated "
        } else if field.supports_presence() {
            "optional "
        } else {
            ""
        };
        format!("{} = {}: {label}{:?}", field.full_name(), field.number(), field.kind())
    });
    let values = pool.all_enums().flat_map(|values| Vec::from_iter(values.values()));
    methods
        .chain(fields)
        .chain(values.map(|value| format!("{} = {}", value.full_name(), value.number())))
        .collect()
}

#[test]
fn nothing_is_removed_or_changed() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let present = contract(
        &protox::Compiler::new([folder])
            .unwrap()
            .open_files(["logweir.proto", "peer.proto"])
            .unwrap()
            .descriptor_pool(),
    );
    let golden = std::fs::read_to_string(folder.join("tests/golden.txt")).unwrap();
    let broken = Vec::from_iter(golden.lines().filter(|line| !present.iter().any(|kept| kept == line)));
    assert!(broken.is_empty(), "old programs rely on {broken:#?}");
    let new =
        Vec::from_iter(present.iter().filter(|line| !golden.lines().any(|known| known == *line)).cloned());
    assert!(new.is_empty(), "add these lines to golden.txt:\n{}\n", new.join("\n"));
}
