//! The toolrack server: every file in `src/tools/`, behind the stock command line.

toolrack::tools!();

// This has cargo look at the folder again when a file comes or goes; build.rs explains how.
const _: &[u8] = include_bytes!(env!("TOOLS_FOLDER"));

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // The allocator gives freed memory back only when it is next used, which an idle server never does.
    #[cfg(feature = "mimalloc")]
    std::thread::spawn(|| {
        loop {
            std::thread::sleep(std::time::Duration::from_secs(1));
            mimalloc::collect(false);
        }
    });
    toolrack::Server::builder()
        .example("greeter", r#"{"name":"Ada"}"#)
        .run()
}
