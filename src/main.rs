use std::process::ExitCode;

/// A run with nothing to do is mostly small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // candle sizes its own thread pools from these. The engine's pool is to be the only one at work.
    for variable in ["RAYON_NUM_THREADS", "CANDLE_NUM_THREADS"] {
        // SAFETY: no other thread has started yet.
        unsafe { std::env::set_var(variable, "1") };
    }
    itemflow::cli::main()
}
