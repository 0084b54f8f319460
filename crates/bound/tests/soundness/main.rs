//! Holds bounds against the graph that an interpreter records, which owes nothing to the polyhedral analysis.

mod enumeration;
mod formulas;
mod growth;
mod mutations;
mod pebbling;
mod programs;
mod random;
mod replay;
mod spellings;
mod trace;
