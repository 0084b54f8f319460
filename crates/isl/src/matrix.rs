//! Basic sets as rows of integers.

use crate::{Aff, BasicSet, Dim, Result, Space, Val};

object! {
    Matrix: isl_mat_copy, isl_mat_free
}

methods!(BasicSet {
    /// What existential variable `position` is the floor of.
    div = isl_basic_set_get_div(keep, plain position: usize) -> Aff;
});

impl Matrix {
    /// Hands over this very reference, so that isl changes the matrix in place instead of copying it.
    fn with(self, row: usize, column: usize, value: &Val) -> Result<Matrix> {
        let this = std::mem::ManuallyDrop::new(self);
        call!(isl_mat_set_element_val(keep this: &Matrix, plain row: usize, plain column: usize, take value: &Val) -> Matrix)
    }

    fn new(rows: &[Vec<i64>], width: usize) -> Result<Matrix> {
        let height = rows.len();
        let mut matrix = call!(isl_mat_alloc(context _unused: (), plain height: usize, plain width: usize) -> Matrix)?;
        for (row, entries) in rows.iter().enumerate() {
            for column in 0..width {
                matrix = matrix.with(row, column, &Val::new(entries.get(column).copied().unwrap_or(0))?)?;
            }
        }
        Ok(matrix)
    }
}

impl BasicSet {
    /// The points with `dimensions` coordinates where each of the `equalities` is zero and none of the
    /// `inequalities` is negative. A row is a constant, and then a coefficient for each coordinate.
    pub fn from_rows(dimensions: usize, equalities: &[Vec<i64>], inequalities: &[Vec<i64>]) -> Result<BasicSet> {
        let (parameters, constant) = (0usize, 0i32);
        let (first, second, third) = (Dim::Param, Dim::SET, Dim::Div);
        let space =
            call!(isl_space_set_alloc(context _unused: (), plain parameters: usize, plain dimensions: usize) -> Space)?;
        let equalities = Matrix::new(equalities, dimensions + 1)?;
        let inequalities = Matrix::new(inequalities, dimensions + 1)?;
        call!(isl_basic_set_from_constraint_matrices(
            take space: &Space, take equalities: &Matrix, take inequalities: &Matrix,
            plain constant: i32, plain first: Dim, plain second: Dim, plain third: Dim
        ) -> BasicSet)
    }
}
