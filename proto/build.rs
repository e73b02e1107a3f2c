//! Generates the gRPC code, without `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=logweir.proto");
    let descriptors = protox::compile(["logweir.proto"], ["."])?;
    Ok(tonic_prost_build::configure()
        .build_transport(false)
        .bytes(".")
        .btree_map(".")
        .compile_fds(descriptors)?)
}
