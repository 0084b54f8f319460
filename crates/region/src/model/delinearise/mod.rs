//! Gives flat arrays their dimensions back, and makes all loops over them go by rows.

pub(crate) mod rows;
pub(crate) mod subscripts;
