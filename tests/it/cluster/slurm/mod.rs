//! `run --executor slurm`, against real daemons.

mod daemons;
mod mishaps;
mod running;
