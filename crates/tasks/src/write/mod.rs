//! A schedule as text, JSON, DOT or a Gantt chart. None ends in a newline.

mod gantt;
mod report;

pub use report::Report;
