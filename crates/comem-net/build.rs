fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto/presence.proto");
    prost_build::compile_fds(protox::compile(["presence.proto"], ["proto"])?)?;
    Ok(())
}
