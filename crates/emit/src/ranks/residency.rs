//! The functions of a residency: a loop that runs as written on rank 0, while the arrays of its kernels remain on the ranks.

use super::ranks_parameter;
use crate::c::{
    Block, File, Item, address, apply, array_of, arrow, call, cast, exprs, list, name, pointer, string, var,
};
use crate::emitter::{BUDGET, CONSTRUCTOR, Emitter, HIDDEN, Role};
use crate::formula::test;
use crate::function::Function;
use crate::source::type_name;
use isl::Result;
use plan::{Distribution, Footprint, Plan};
use region::{Argument, Expr, ExprKind, Kernel, Stride, VarId, Watch};

/// The C functions that frame the kernels of one such loop.
pub struct ResidencyFrame {
    /// An identifier that is unique in the whole program.
    pub name: String,
}

/// The C function that lists what a kernel leaves on each rank.
pub struct Footprints {
    file: File,
}

impl Footprints {
    /// For the kernel whose function is `name`; or why its results must go back to rank 0 after each call.
    pub fn new(kernel: &Kernel, plan: &Plan, name: &str) -> std::result::Result<Footprints, String> {
        let Some(distribution) = &plan.distribution else { return Err("it runs on rank 0 alone".into()) };
        let mut emitter = Emitter::new(kernel, name);
        match isl::with_budget(BUDGET, || emitter.footprint(distribution)) {
            Ok(None) => Ok(Footprints { file: emitter.file }),
            Ok(Some(why)) => Err(why),
            Err(_) => Err("finding what it leaves on each rank would take more than the analysis budget".into()),
        }
    }
}

impl Emitter<'_> {
    /// Writes the function, unless there is an obstacle.
    fn footprint(&mut self, distribution: &Distribution) -> Result<Option<String>> {
        let kernel = self.kernel;
        let is_regular =
            kernel.speculation.is_none() && kernel.inspection.is_empty() && kernel.scatter_inspectors.is_empty();
        if !is_regular || !distribution.irregular.0.is_empty() {
            return Ok(Some("its subscripts depend on data".into()));
        }
        let mut notes = Block::new();
        for footprint in distribution.footprints(kernel)? {
            let (name, is_table) =
                (&kernel.variables[footprint.variable.0].name, self.source.is_table(footprint.variable));
            if is_table && !self.has_dense_rows(footprint.variable) {
                return Ok(Some(format!("the table `{name}` does not lead to plain rows")));
            }
            // The gaps of a box would be stored with it, and in a table they may not exist.
            if !footprint.exact && (footprint.written || is_table) {
                return Ok(Some(format!("the elements of `{name}` that it uses form no whole boxes")));
            }
            let Footprint { variable, written, sides, condition, .. } = footprint;
            let place = self.arrays.iter().position(|array| *array == variable).expect("it is the program's");
            let corners =
                array_of("const long", sides.iter().flat_map(|side| exprs![&side.first, &side.last]).collect());
            let note = call!(arrow("notes", "note"), "notes", place, written, corners);
            notes.guarded(condition.as_ref().map(test).transpose()?, note.into());
        }
        let body = self.in_box(distribution, |_, out| {
            out.append(notes);
            Ok(())
        })?;
        let summary =
            "Lists the boxes that a rank reads from before the kernel, and those that it is the last to write.";
        self.callback(
            Role::bookkeeping("footprint", summary),
            vec![ranks_parameter(), pointer("stayput_notes", "notes")],
            body,
        );
        Ok(None)
    }

    fn has_dense_rows(&self, table: VarId) -> bool {
        matches!(self.kernel.variables[table.0].dimensions.split_last(), Some((last, others))
            if matches!(last.stride, Stride::Elements(Expr { kind: ExprKind::Int(1), .. }))
                && others.iter().all(|dimension| dimension.stride == Stride::Pointers))
    }
}

impl ResidencyFrame {
    /// The function to call before the program uses its arrays.
    pub fn gather(&self) -> String {
        format!("{}_gather", self.name)
    }

    /// The function to call before the source runs in the place of a kernel.
    pub fn decline(&self) -> String {
        format!("{}_decline", self.name)
    }

    /// Puts its state and those two functions ahead of the first of its kernels.
    pub fn define_before(&self, first: &mut Function) {
        let (mut file, specifiers) = (File::default(), &format!("{HIDDEN} void"));
        file.items.push(Item::Variable(var("static stayput_residency", &self.name)));
        for (summary, name, residency) in [
            ("Brings the arrays back from the ranks, as the residency ends.", self.gather(), address(&self.name)),
            ("Brings them back before the source runs in the place of a kernel.", self.decline(), name("NULL")),
        ] {
            file.define(summary, specifiers, &name, Vec::new(), call!("stayput_gather_resident", residency).into());
        }
        first.file.items.splice(..0, file.items);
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
        let (outer, footprint) = (format!("{name}_resident"), &format!("{name}_footprint"));
        let argument = |k: usize| format!("argument{k}");
        let inner = apply(name, (0..function.arguments.len()).map(|k| argument(k).into()));
        let watch = |&Watch { variable, written, .. }: &Watch| {
            let address = Argument::Address(variable);
            function.arguments.extend((!function.arguments.contains(&address)).then_some(address));
            let place = function.arguments.iter().position(|argument| *argument == address).unwrap_or_default();
            list(exprs![argument(place), kernel.variables[variable.0].ty.bytes(), written])
        };
        let watched = array_of("const stayput_watch", watches.iter().map(watch).collect());
        let parameter = |(k, passed): (usize, &Argument)| match passed {
            Argument::Value(v) => var(type_name(kernel.variables[v.0].ty), argument(k)),
            Argument::Address(_) => pointer("const volatile void", argument(k)),
        };
        let (parameters, mut body) = (function.arguments.iter().enumerate().map(parameter).collect(), Block::new());
        let call = cast("stayput_resident_call", list(exprs![address(&self.name), footprint, watches.len(), watched]));
        body.eval(call!("stayput_enter_residency", address(call)));
        body.declare(var("const int", "ran").init(inner));
        body.eval(call!("stayput_enter_residency", "NULL"));
        body.finish("ran");
        let (file, register) = (&mut function.file, call!("stayput_register_footprint", string(name), footprint));
        file.items.extend(footprints.file.items.iter().cloned());
        file.define(
            "Tells every rank the footprint.",
            CONSTRUCTOR,
            &format!("{outer}_register"),
            Vec::new(),
            register.into(),
        );
        let summary = "Calls the kernel, which may leave its results on the ranks.";
        file.define(summary, &format!("{HIDDEN} int"), &outer, parameters, body);
        outer
    }
}
