#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // Folding clicks and answering statistics free megabytes at a time. Left to linger for the default second,
    // those add a third to the peak memory. With no delay at all, a flood of requests pays for page faults.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 5);
    linklet::cli::main()
}
