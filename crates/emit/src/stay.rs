//! The functions of a loop that stays as written, while the arrays of its kernels remain on the ranks.

use crate::code::{Code, formula, list};
use crate::statement::type_name;
use crate::writer::Writer;
use crate::{BUDGET, Function};
use isl::{Formula, Result};
use plan::{Distribution, Footprint, Plan};
use region::{Argument, Expr, ExprKind, Kernel, Stride, VarId, Watch};

/// The C functions that frame the kernels of one such loop.
pub struct Stay {
    /// An identifier that is unique in the whole program.
    pub name: String,
}

/// The C function that lists what a kernel leaves on each rank.
pub struct Footprints {
    text: String,
}

impl Footprints {
    /// For the kernel whose function is `name`; or why its results must go back to rank 0 after each call.
    pub fn new(kernel: &Kernel, plan: &Plan, name: &str) -> std::result::Result<Footprints, String> {
        let Some(distribution) = &plan.distribution else { return Err("it runs on rank 0 alone".into()) };
        let mut writer = Writer::new(kernel, name);
        match isl::with_budget(BUDGET, || writer.footprint(distribution)) {
            Ok(None) => Ok(Footprints { text: writer.functions.text().into() }),
            Ok(Some(why)) => Err(why),
            Err(_) => Err("finding what it leaves on each rank would take more than the analysis budget".into()),
        }
    }
}

impl Writer<'_> {
    /// Writes the function, unless there is an obstacle.
    fn footprint(&mut self, distribution: &Distribution) -> Result<Option<String>> {
        let kernel = self.kernel;
        let is_regular =
            kernel.speculation.is_none() && kernel.inspection.is_empty() && kernel.scatter_inspectors.is_empty();
        if !is_regular || !distribution.irregular.0.is_empty() {
            return Ok(Some("its subscripts depend on data".into()));
        }
        let mut out = Code::default();
        self.own_box(&mut out, distribution.grid.len());
        for footprint in distribution.footprints(kernel)? {
            let (name, is_table) =
                (&kernel.variables[footprint.variable.0].name, self.printer.is_table(footprint.variable));
            if is_table && !self.has_dense_rows(footprint.variable) {
                return Ok(Some(format!("the table `{name}` does not lead to plain rows")));
            }
            // The gaps of a box would be stored with it, and in a table they may not exist.
            if !footprint.exact && (footprint.written || is_table) {
                return Ok(Some(format!("the elements of `{name}` that it uses form no whole boxes")));
            }
            let Footprint { variable, written, sides, condition, .. } = footprint;
            let place = self.arrays.iter().position(|own| *own == variable).expect("it is the program's");
            let corners = list(sides.iter().flat_map(|side| [&side.first, &side.last]).map(formula));
            let corners = if sides.is_empty() { "NULL".into() } else { format!("(const long[]){{{corners}}}") };
            let test = condition.map(|condition| Formula::of_set(&condition, &"{ : }".parse()?)).transpose()?;
            let head = test.map_or(String::new(), |test| format!("if ({})\n    ", formula(&test)));
            out.line(format!("{head}notes->note(notes, {place}, {}, {corners});", u8::from(written)));
        }
        self.callback("footprint", "const stayput_ranks *ranks, stayput_notes *notes", &out);
        Ok(None)
    }

    fn has_dense_rows(&self, table: VarId) -> bool {
        matches!(self.kernel.variables[table.0].dimensions.split_last(), Some((last, others))
            if matches!(last.stride, Stride::Elements(Expr { kind: ExprKind::Int(1), .. }))
                && others.iter().all(|dimension| dimension.stride == Stride::Pointers))
    }
}

const HIDDEN: &str = "__attribute__((visibility(\"hidden\")))";

impl Stay {
    /// The function to call before the program uses its arrays.
    pub fn settle(&self) -> String {
        format!("{}_settle", self.name)
    }

    /// The function to call before the source runs in the place of a kernel.
    pub fn decline(&self) -> String {
        format!("{}_decline", self.name)
    }

    /// It goes before the kernels.
    pub fn text(&self) -> String {
        let (name, settle, decline) = (&self.name, self.settle(), self.decline());
        format!(
            "static stayput_stay {name};\n\n{HIDDEN} void {settle}(void) {{ stayput_settle(&{name}); }}\n\n\
             {HIDDEN} void {decline}(void) {{ stayput_settle(NULL); }}\n\n"
        )
    }

    /// Adds a function that calls that of a kernel, which is called `name`, and gives the new name.
    pub fn take_in(
        &self,
        kernel: &Kernel,
        name: &str,
        function: &mut Function,
        footprints: &Footprints,
        watches: &[Watch],
    ) -> String {
        let (outer, mut out) = (format!("{name}_in_stay"), Code::default());
        let own = list((0..function.arguments.len()).map(|k| format!("a{k}")));
        let mut watch = |&Watch { variable, written, .. }: &Watch| {
            let address = Argument::Address(variable);
            function.arguments.extend((!function.arguments.contains(&address)).then_some(address));
            let place = function.arguments.iter().position(|argument| *argument == address).unwrap_or_default();
            format!("{{a{place}, {}, {}}}", kernel.variables[variable.0].ty.bytes(), u8::from(written))
        };
        let watched = list(Vec::from_iter(watches.iter().map(&mut watch)));
        let watched = if watches.is_empty() { "NULL".into() } else { format!("(const stayput_watch[]){{{watched}}}") };
        let parameter = |(k, argument): (usize, &Argument)| match argument {
            Argument::Value(v) => format!("{} a{k}", type_name(kernel.variables[v.0].ty)),
            Argument::Address(_) => format!("const volatile void *a{k}"),
        };
        out.open(format!("__attribute__((constructor(101))) static void {outer}_register(void)"));
        out.line(format!("stayput_register_footprint(\"{name}\", {name}_footprint);"));
        out.close();
        out.open(format!("\n{HIDDEN} int {outer}({})", list(function.arguments.iter().enumerate().map(parameter))));
        out.line(format!(
            "stayput_enter(&(stayput_visit){{&{}, {name}_footprint, {}, {watched}}});",
            self.name,
            watches.len()
        ));
        out.line(format!("const int ran = {name}({own});\nstayput_enter(NULL);\nreturn ran;"));
        out.close();
        function.text += &format!("\n{}{}", footprints.text, out.text());
        outer
    }
}
