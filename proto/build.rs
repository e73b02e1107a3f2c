//! Generates the gRPC code, without `protoc`.

/// The messages of `peer.proto` that older servers exchange as JSON.
const ALSO_JSON: &str = "Report AgentReport LaneReport Incident StreamReport FileReport Listing Entry Sample Reindexed SenderReport RuleTrouble";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=logweir.proto");
    println!("cargo::rerun-if-changed=peer.proto");
    let mut builder =
        tonic_prost_build::configure().build_transport(false).bytes(".logweir.v1").btree_map(".");
    for message in ALSO_JSON.split(' ') {
        let serde = "#[derive(serde::Serialize, serde::Deserialize)] #[serde(default)]";
        builder = builder.message_attribute(format!(".logweir.peer.v1.{message}"), serde);
    }
    Ok(builder.compile_fds(protox::compile(["logweir.proto", "peer.proto"], ["."])?)?)
}
