//! Real plans, broken on purpose: the checker must catch each fault, and name its kind.

mod dropped;
mod ranks;
mod sums;
mod threads;

use plan::{Defect, Options, Plan, Schedule, ScheduleDim, Violation};
use region::{Dump, Kernel, VarId};

const JACOBI: &str = "
    for (int t = 0; t < m; t++) {
        for (int i = 1; i < n - 1; i++) y[i] = x[i - 1] + x[i + 1];
        for (int i = 1; i < n - 1; i++) x[i] = y[i - 1] + y[i + 1];
    }";
const WAVEFRONT: &str = "for (int i = 1; i < n; i++) for (int j = 1; j < n; j++) a[i][j] = a[i - 1][j] + a[i][j - 1];";
const PRODUCT: &str =
    "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) c[i][j] += a[i][k] * b[k][j];";
const ELIMINATION: &str = "
    for (int k = 0; k < n; k++)
        for (int i = k + 1; i < n; i++) for (int j = k + 1; j < n; j++) a[i][j] -= a[i][k] * a[k][j];";
/// The second loop needs the whole of the first.
const MIRROR: &str = "for (int i = 0; i < n; i++) y[i] = x[i] + 1;  for (int i = 0; i < n; i++) z[i] = y[n - 1 - i];";

/// The one kernel of a region with this body.
fn kernel(body: &str) -> Kernel {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kernel.c");
    let head = "void f(int n, int m, double a[n][n], double b[n][n], double c[n][n], double *x, double *y, double *z)";
    std::fs::write(&path, format!("{head} {{\n#pragma scop\n{body}\n#pragma endscop\n}}")).unwrap();
    let (mut kernels, remarks) = region::kernels(&front_c::parse(&path, &[]).unwrap().regions[0]);
    assert_eq!(kernels.len(), 1, "{remarks:?}");
    kernels.remove(0)
}

/// A kernel, and a plan that passes its check.
struct Sound {
    kernel: Kernel,
    plan: Plan,
}

impl Sound {
    fn new(body: &str, options: Options) -> Sound {
        let kernel = kernel(body);
        let outcome = plan::plan(&kernel, &options, &Dump::default());
        assert!(outcome.remarks.is_empty(), "{:?}", outcome.remarks);
        let plan = outcome.plan.unwrap();
        assert_eq!(plan::check(&kernel, &plan), Ok(()));
        Sound { kernel, plan }
    }

    /// Asserts that the plan fails after `damage`, in the `expected` way.
    #[track_caller]
    fn fails(&self, expected: impl Fn(&Violation) -> bool, damage: impl FnOnce(&mut Plan)) {
        let mut plan = self.plan.clone();
        damage(&mut plan);
        let violation = plan::check(&self.kernel, &plan).expect_err("the broken plan passes");
        assert!(expected(&violation), "{violation}");
    }

    fn variable(&self, name: &str) -> VarId {
        let used = plan::variables(&self.kernel, &self.plan.local.statements());
        used.into_iter().find(|variable| self.kernel.variables[variable.0].name == name).unwrap()
    }

    /// The source's loop at this depth, around all statements.
    fn counter(&self, depth: usize) -> ScheduleDim {
        ScheduleDim::counter(&self.kernel, &self.plan.local.statements(), depth)
    }
}

type Expected = fn(&Violation) -> bool;

const REORDERED: Expected = |violation| matches!(violation, Violation::Reordered(_));
const RACE: Expected = |violation| matches!(violation, Violation::Race(_));
const STALE: Expected = |violation| matches!(violation, Violation::StaleRead(_) | Violation::NotSent(_));
const OVERWRITE: Expected = |violation| matches!(violation, Violation::Overwrite(_));

fn malformed(defect: Defect) -> impl Fn(&Violation) -> bool {
    move |violation| *violation == Violation::Malformed(defect)
}

/// The outermost node for which `wanted` holds, or the first of several.
#[track_caller]
fn find<'a>(schedule: &'a mut Schedule, wanted: &dyn Fn(&Schedule) -> bool) -> &'a mut Schedule {
    if wanted(schedule) {
        return schedule;
    }
    find(
        schedule.children_mut().into_iter().find(|child| child.any(wanted)).expect("the plan has no such node"),
        wanted,
    )
}

/// The named fields of the first node that matches a pattern.
macro_rules! node {
    ($schedule:expr, $pattern:pat => $fields:expr) => {{
        #[allow(unused_variables, reason = "the search needs only the shape")]
        let found = crate::find($schedule, &|node| matches!(node, $pattern));
        let $pattern = found else { unreachable!() };
        $fields
    }};
}
use node;
