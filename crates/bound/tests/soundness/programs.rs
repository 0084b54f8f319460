//! Small programs, with one assignment on each line.

use bound::certificate::{self, Certificate};
use bound::{KernelBounds, Options, RegionBounds};
use count::Values;
use region::{Kernel, Region};

pub const SCALE: &str = "for (int t = 0; t < m; t++) for (int i = 0; i < n; i++)
    x[i] = x[i] * y[t];";
pub const PRODUCT: &str = "for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) for (int k = 0; k < q; k++)
    C[i][j] += A[i][k] * B[k][j];";
pub const CHOLESKY: &str = "for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) { for (int k = 0; k < j; k++)
    A[i][j] -= A[i][k] * A[j][k];
    A[i][j] *= 2; }";
pub const RANK_UPDATE: &str = "for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) for (int k = 0; k < m; k++)
    C[i][j] += A[i][k] * A[j][k];";
pub const LU: &str = "for (int i = 0; i < n; i++) { for (int j = 0; j < i; j++) { for (int k = 0; k < j; k++)
    A[i][j] -= A[i][k] * A[k][j];
    A[i][j] /= A[j][j]; } for (int j = i; j < n; j++) for (int k = 0; k < i; k++)
    A[i][j] -= A[i][k] * A[k][j]; }";
pub const SHORTEST_PATHS: &str = "for (int k = 0; k < n; k++) for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) {
    double detour = A[i][k] + A[k][j];
    if (detour < A[i][j])
        A[i][j] = detour; }";
pub const JACOBI_1D: &str = "for (int t = 0; t < m; t++) { for (int i = 1; i < n - 1; i++)
    y[i] = x[i - 1] + x[i] + x[i + 1]; for (int i = 1; i < n - 1; i++)
    x[i] = y[i - 1] + y[i] + y[i + 1]; }";
pub const JACOBI_2D: &str =
    "for (int t = 0; t < m; t++) { for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++)
    B[i][j] = A[i][j] + A[i - 1][j] + A[i + 1][j] + A[i][j - 1] + A[i][j + 1];
    for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++)
    A[i][j] = B[i][j]; }";
pub const NORMALISE: &str = "for (int t = 0; t < m; t++) {
    double sum = 0; for (int i = 0; i < n; i++)
    sum += x[i]; for (int i = 0; i < n; i++)
    x[i] = x[i] / sum; }";
pub const POWER_ITERATION: &str = "for (int t = 0; t < m; t++) {
    double sum = 0; for (int i = 0; i < n; i++)
    sum += x[i] * y[i]; for (int i = 0; i < n; i++)
    x[i] += sum * z[i]; }";
pub const SWEEPS: &str = "for (int t = 0; t < m; t++) { for (int i = 0; i < n; i++) { for (int j = 1; j < n; j++)
    A[i][j] += A[i][j - 1]; for (int j = n - 2; j >= 0; j--)
    A[i][j] += A[i][j + 1]; } for (int j = 0; j < n; j++) { for (int i = 1; i < n; i++)
    A[i][j] += A[i - 1][j]; for (int i = n - 2; i >= 0; i--)
    A[i][j] += A[i + 1][j]; } }";
pub const FOLDING: &str = "for (int i = n - 1; i >= 0; i--) for (int j = i + 1; j < n; j++) {
    A[i][j] += A[i][j - 1]; for (int k = i + 1; k < j; k++)
    A[i][j] += A[i][k] * A[k + 1][j]; }";
pub const CONVOLUTION: &str = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)
    for (int k = 0; k < n; k++) for (int w = 0; w < q; w++)
    C[i][j] += A[k][j + w] * T[i][k][w];";
pub const GAUSS_SEIDEL: &str =
    "for (int t = 0; t < m; t++) for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++)
    A[i][j] = A[i - 1][j] + A[i + 1][j] + A[i][j - 1] + A[i][j + 1];";
pub const SCANS: &str = "for (int t = 0; t < m; t++) { for (int i = 0; i < n; i++) for (int j = 1; j < n; j++)
    A[i][j] -= A[i][j - 1] * B[i][j]; for (int i = 1; i < n; i++) for (int j = 0; j < n; j++)
    A[i][j] -= A[i - 1][j] * B[i][j]; }";
pub const TILED: &str = "for (int b = 0; b < n; b += 2) for (int i = 0; i < m; i++) for (int j = 0; j < m; j++)
    for (int k = b; k < b + 2 && k < n; k++)
    C[i][j] += A[i][k] * B[k][j];";
pub const SYMMETRIC_PRODUCT: &str =
    "for (int i = 0; i < m; i++) for (int j = 0; j < n; j++) for (int k = 0; k < i; k++) {
    C[k][j] += A[i][k] * B[i][j];
    C[i][j] += A[i][k] * B[k][j]; }";
pub const HEAT_3D: &str = "for (int t = 0; t < m; t++)
    for (int i = 1; i < n - 1; i++) for (int j = 1; j < n - 1; j++) for (int k = 1; k < n - 1; k++)
    H[t + 1][i][j][k] = H[t][i - 1][j][k] + H[t][i + 1][j][k] + H[t][i][j - 1][k] + H[t][i][j + 1][k] \
    + H[t][i][j][k - 1] + H[t][i][j][k + 1] + H[t][i][j][k];";

pub const ALL: [&str; 16] = [
    SCALE,
    PRODUCT,
    CHOLESKY,
    RANK_UPDATE,
    LU,
    SHORTEST_PATHS,
    JACOBI_1D,
    JACOBI_2D,
    NORMALISE,
    POWER_ITERATION,
    SWEEPS,
    FOLDING,
    CONVOLUTION,
    GAUSS_SEIDEL,
    SCANS,
    TILED,
];

pub struct Program {
    pub region: Region,
    pub kernels: Vec<Kernel>,
}

pub fn sizes(m: i64, n: i64, q: i64) -> Values {
    [("m", m), ("n", n), ("q", q)].map(|(name, value)| (name.to_string(), value)).into()
}

/// `certificate` after its way through a file.
pub fn saved(certificate: &Certificate) -> Certificate {
    certificate::read(&certificate::write(&[certificate]).unwrap()).unwrap().remove(0)
}

impl Program {
    pub fn new(body: &str) -> Program {
        let file = tempfile::Builder::new().suffix(".c").tempfile().unwrap();
        let arrays = "double (*A)[1 << 21], double (*B)[1 << 21], double (*C)[1 << 21], double (*T)[1 << 21][1 << 21], \
                      double (*H)[n][n][n], double *x, double *y, double *z, int *at";
        let text = format!("void f(int m, int n, int q, {arrays}) {{\n#pragma scop\n{body}\n#pragma endscop\n}}\n");
        std::fs::write(file.path(), text).unwrap();
        let region = front_c::parse(file.path(), &[]).unwrap().regions.remove(0);
        Program { kernels: region::kernels(&region).0, region }
    }

    pub fn bounds(&self, options: &Options) -> RegionBounds {
        bound::region(&self.region, &Vec::from_iter(&self.kernels), options)
    }

    pub fn loads(&self, sizes: &Values, fast_words: i64) -> usize {
        let options = Options { sizes: sizes.clone(), fast_words: Some(fast_words), ..Options::default() };
        self.bounds(&options).loads.value.unwrap() as usize
    }

    /// Of the only kernel.
    pub fn proof(&self, options: &Options) -> KernelBounds {
        assert_eq!(self.kernels.len(), 1);
        bound::kernel(&self.kernels[0], options).unwrap()
    }
}
