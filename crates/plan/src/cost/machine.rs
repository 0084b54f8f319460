//! The figures of the machine. They stand here once, and the emitter prints them into the runtime.

/// Times are in cycles, the unit of all work. A built program replaces them with those in `$STAYPUT_MACHINE`.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub cycle_seconds: f64,
    /// The least work that pays for a second thread.
    pub thread_start: f64,
    /// Waking the ranks.
    pub rank_start: f64,
    /// One message between ranks.
    pub latency: f64,
    /// Packing, sending and unpacking one byte.
    pub byte: f64,
    /// One byte from main memory.
    pub memory_byte: f64,
    /// The cache that a core has to itself.
    pub cache_bytes: f64,
}

pub const MACHINE: Machine = Machine {
    cycle_seconds: 3e-10,
    thread_start: 3e4,
    rank_start: 2e6,
    latency: 1e4,
    byte: 1.5,
    memory_byte: 0.12,
    cache_bytes: 1_048_576.0,
};
