//! The C functions of one kernel, and the names that are in scope while they are written.
//!
//! Every innermost piece of work becomes a function of its own, with a `restrict` parameter for each array:
//! that is the one place where C compilers reliably use `restrict`, and OpenMP's outlining would lose it.

use crate::code::{Code, list};
use crate::statement::{Printer, identifier, type_name};
use region::{Home, Kernel, Type, VarId};
use std::collections::BTreeSet;

/// The roles of the functions for ranks that hold none of the user's arithmetic.
const BOOKKEEPING: [&str; 8] =
    ["footprint", "spread", "transfer", "gets", "puts", "storage", "temporaries", "estimate"];

pub(crate) struct Writer<'k> {
    pub kernel: &'k Kernel,
    pub name: String,
    pub printer: Printer<'k>,
    /// The finished functions.
    pub functions: Code,
    /// The type and name of everything that an outlined function may need, innermost last.
    pub visible: Vec<(String, String)>,
    /// The program's variables in memory, in the order of the runtime's list of arrays.
    pub arrays: Vec<VarId>,
    /// The scalars that the kernel only reads.
    pub values: Vec<VarId>,
    /// The constant data that it reads.
    pub tables: Vec<VarId>,
    /// gcc's vectoriser fuses complex products even under `-ffp-contract=off`, so it is kept away from them.
    pub complex: bool,
    /// The level and the size of the innermost serial strip, if it is short enough to unroll.
    pub short_strip: Option<(usize, i64)>,
    /// Write only the messages, and no computing.
    pub rehearsing: bool,
    /// While rehearsing: write the gets and puts in place of the messages.
    pub counting: bool,
    /// The pipelines of ranks written so far.
    pub pipelines: usize,
    /// Whether each phase is written as a loop over the boxes of a rank.
    pub in_rounds: bool,
    /// The sums that the threads of the tiles around add to in turn.
    pub in_turn: Vec<usize>,
    outlined: usize,
}

impl<'k> Writer<'k> {
    pub(crate) fn new(kernel: &'k Kernel, name: &str) -> Writer<'k> {
        let stored = plan::variables(kernel, &(0..kernel.statements.len()).collect::<Vec<_>>());
        let (mut mentioned, mut complex) = (BTreeSet::new(), false);
        for node in kernel.statements.iter().flat_map(|statement| &statement.body).chain(&kernel.inspection) {
            node.walk_variables(&mut |variable, _| _ = mentioned.insert(variable));
            node.walk_expressions(&mut |expr| complex |= expr.any(&|part| matches!(part.ty, Type::Complex(_))));
        }
        let dimensions =
            mentioned.iter().chain(&stored).map(|v| &kernel.variables[v.0]).filter(|v| v.home != Home::Temporary);
        let sizes = dimensions.flat_map(|v| v.dimensions.iter().map(move |dimension| (v, dimension))).flat_map(
            |(v, dimension)| {
                let stride = if let region::Stride::Elements(stride) = &dimension.stride { Some(stride) } else { None };
                stride.into_iter().chain(dimension.extent.iter().filter(|_| v.home == Home::Local))
            },
        );
        for size in sizes.chain(kernel.parameters.iter().map(|parameter| &parameter.value)).collect::<Vec<_>>() {
            size.walk_places(&mut |place| _ = mentioned.insert(place.variable));
        }
        let of_program = |v: &VarId| kernel.variables[v.0].home == Home::Program;
        let is_table = |v: &VarId| matches!(kernel.variables[v.0].home, Home::Table(_));
        let tables = Vec::from_iter(mentioned.iter().copied().filter(is_table));
        let own_tables =
            tables.iter().map(|v| (*v, format!("{name}_{}_{}", identifier(&kernel.variables[v.0].name), v.0)));
        let failed = kernel.speculation.iter().map(|speculation| (speculation.failed, format!("{name}_failed")));
        let values: Vec<VarId> = mentioned
            .into_iter()
            .filter(|v| of_program(v) && !stored.contains(v) && kernel.variables[v.0].dimensions.is_empty())
            .collect();
        let arrays = stored.iter().copied().filter(of_program).collect();
        let printer = Printer {
            kernel,
            names: failed.chain(own_tables).collect(),
            stored,
            single: BTreeSet::new(),
            in_lanes: BTreeSet::new(),
            vectors: BTreeSet::new(),
            fuses: false,
            guards_products: kernel.interleaves_stores(),
            rewritable: BTreeSet::new(),
            watched: Default::default(),
            statement: 0,
            irregular: Default::default(),
            marks: Default::default(),
        };
        let mut writer = Writer {
            kernel,
            name: name.into(),
            printer,
            functions: Code::default(),
            visible: Vec::new(),
            arrays,
            values,
            tables,
            complex,
            short_strip: None,
            rehearsing: false,
            counting: false,
            pipelines: 0,
            in_rounds: false,
            in_turn: Vec::new(),
            outlined: 0,
        };
        for (ty, name, _) in writer.inputs() {
            writer.visible.push((ty, name));
        }
        writer
    }

    pub(crate) fn is_written(&self, variable: VarId) -> bool {
        self.kernel
            .statements
            .iter()
            .flat_map(|statement| &statement.accesses)
            .any(|access| access.variable == variable && access.write)
    }

    /// The type and name of each field of the kernel's struct of values.
    pub(crate) fn fields(&self) -> Vec<(String, String)> {
        let values = self.values.iter().map(|&v| (type_name(self.kernel.variables[v.0].ty), self.printer.name(v)));
        values.chain((0..self.kernel.parameters.len()).map(|k| ("long".into(), format!("p{k}")))).collect()
    }

    /// The type, name and value of the pointer and the strides of a variable whose box is described by `array`.
    pub(crate) fn handles(&self, variable: VarId, array: &str) -> Vec<(String, String, String)> {
        let own = &self.kernel.variables[variable.0];
        let pointer =
            (format!("{} *", type_name(own.ty)), self.printer.name(variable), format!("(void *){array}.base"));
        let varying = (0..own.dimensions.len()).filter(|&d| self.printer.fixed_stride(variable, d).is_none());
        [pointer]
            .into_iter()
            .chain(varying.map(|d| ("long".into(), self.printer.stride(variable, d), format!("{array}.stride[{d}]"))))
            .collect()
    }

    fn inputs(&self) -> Vec<(String, String, String)> {
        let field = |(ty, name)| {
            let value = format!("((const {}_values *)values)->{name}", self.name);
            (ty, name, value)
        };
        let arrays =
            self.arrays.iter().enumerate().flat_map(|(k, &variable)| self.handles(variable, &format!("arrays[{k}]")));
        self.fields().into_iter().map(field).chain(arrays).collect()
    }

    /// Declares `const long`s that outlined functions can use.
    pub(crate) fn constants(&mut self, out: &mut Code, constants: &[(String, String)]) {
        out.line(format!("const long {};", list(constants.iter().map(|(name, value)| format!("{name} = {value}")))));
        self.visible.extend(constants.iter().map(|(name, _)| ("long".into(), name.clone())));
    }

    /// Writes a function that the runtime calls, and gives its name. It starts by fetching the inputs that it uses.
    pub(crate) fn callback(&mut self, role: &str, parameters: &str, body: &Code) -> String {
        let (name, used) = (format!("{}_{role}", self.name), body.identifiers());
        self.functions.open(format!("{}static void {name}(const void *values, {parameters})", self.attribute(role)));
        for (ty, name, value) in self.inputs().into_iter().filter(|input| used.contains(input.1.as_str())) {
            self.functions.line(declare(&ty, &name, &value));
        }
        self.end_function(body);
        name
    }

    /// Makes `body` a function, and calls it.
    pub(crate) fn outline(&mut self, out: &mut Code, role: &str, body: &Code) {
        let (name, used) = (format!("{}_{role}{}", self.name, self.outlined), body.identifiers());
        self.outlined += 1;
        let needed: Vec<&(String, String)> =
            self.visible.iter().filter(|visible| used.contains(visible.1.as_str())).collect();
        let parameter = |(ty, name): &&(String, String)| {
            if ty.ends_with('*') && !ty.starts_with("stayput") {
                format!("{ty}restrict {name}")
            } else {
                format!("{ty} {name}")
            }
        };
        let parameters = if needed.is_empty() { "void".into() } else { list(needed.iter().map(parameter)) };
        out.line(format!("{name}({});", list(needed.iter().map(|needed| &needed.1))));
        self.functions.open(format!("STAYPUT_APART {}static void {name}({parameters})", self.attribute(role)));
        self.end_function(body);
    }

    fn attribute(&self, role: &str) -> &'static str {
        match role {
            _ if BOOKKEEPING.contains(&role) => "STAYPUT_BOOKKEEPING ",
            _ if self.complex => "STAYPUT_SCALAR ",
            _ => "",
        }
    }

    fn end_function(&mut self, body: &Code) {
        self.functions.line("STAYPUT_KEEP_CALLS;");
        self.functions.line(body.text());
        self.functions.close();
        self.functions.line("\n");
    }
}

pub(crate) fn declare(ty: &str, name: &str, value: &str) -> String {
    if ty.ends_with('*') { format!("{ty}const {name} = {value};") } else { format!("const {ty} {name} = {value};") }
}
