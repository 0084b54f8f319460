//! The C functions of one kernel, and the names that are in scope while they are written.
//!
//! Every innermost piece of work becomes a function of its own, with a `restrict` parameter for each array:
//! that is the one place where C compilers reliably use `restrict`, and OpenMP's outlining would lose it.

use crate::c::{
    self, Block, Fields, File, Name, Variable, apply, arrow, cast, dot, identifier, item, long, pointer, var,
};
use crate::formula::parameter;
use crate::source::Translator;
use region::{Home, Kernel, Type, VarId};
use std::collections::BTreeSet;

/// The operations of isl that writing one kernel may take, and one without messages.
pub(crate) const BUDGET: u64 = 60_000_000;
pub(crate) const BUDGET_FOR_THREADS: u64 = 8_000_000;

/// The specifier of the functions that the user's code calls.
pub(crate) const HIDDEN: &str = "STAYPUT_HIDDEN";
pub(crate) const CONSTRUCTOR: &str = "__attribute__((constructor(101))) static void";

/// What a generated function is for.
pub(crate) struct Role {
    /// The end of its name.
    suffix: &'static str,
    summary: String,
    /// It is for ranks, and holds none of the user's arithmetic.
    is_bookkeeping: bool,
}

impl Role {
    pub fn computing(suffix: &'static str, summary: impl Into<String>) -> Role {
        Role { suffix, summary: summary.into(), is_bookkeeping: false }
    }

    pub fn bookkeeping(suffix: &'static str, summary: impl Into<String>) -> Role {
        Role { suffix, summary: summary.into(), is_bookkeeping: true }
    }
}

/// What is written for a schedule.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Mode {
    Run,
    /// Only its messages.
    DryRun,
    /// Only its gets and puts.
    AccessCount,
}

pub(crate) struct Emitter<'k> {
    pub kernel: &'k Kernel,
    pub name: String,
    pub source: Translator<'k>,
    /// The finished functions.
    pub file: File,
    /// All that an outlined function may need, as its parameters, innermost last.
    pub visible: Vec<Variable>,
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
    pub mode: Mode,
    /// What begins the names of the callbacks for a second distribution.
    pub variant: &'static str,
    /// The pipelines of ranks written so far.
    pub pipelines: usize,
    /// Whether each phase is written as a loop over the boxes of a rank.
    pub in_rounds: bool,
    /// The sums that the threads of the tiles around add to in turn.
    pub in_turn: Vec<usize>,
    outlined: usize,
}

impl<'k> Emitter<'k> {
    pub fn new(kernel: &'k Kernel, name: &str) -> Emitter<'k> {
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
        let statics =
            tables.iter().map(|v| (*v, format!("{name}_{}_{}", identifier(&kernel.variables[v.0].name), v.0)));
        let failed = kernel.speculation.iter().map(|speculation| (speculation.failed, format!("{name}_failed")));
        let values: Vec<VarId> = mentioned
            .into_iter()
            .filter(|v| of_program(v) && !stored.contains(v) && kernel.variables[v.0].dimensions.is_empty())
            .collect();
        let arrays = stored.iter().copied().filter(of_program).collect();
        let source = Translator {
            kernel,
            generated: failed.chain(statics).map(|(variable, name)| (variable, name.into())).collect(),
            stored,
            single: BTreeSet::new(),
            contiguous: Default::default(),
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
        let alias = |(k, size): (usize, &region::Parameter)| {
            (parameter(k), if identifier(&size.text) == size.text { size.text.clone() } else { format!("size{k}") })
        };
        let mut emitter = Emitter {
            kernel,
            name: name.into(),
            source,
            file: File { items: Vec::new(), aliases: kernel.parameters.iter().enumerate().map(alias).collect() },
            visible: Vec::new(),
            arrays,
            values,
            tables,
            complex,
            short_strip: None,
            mode: Mode::Run,
            variant: "",
            pipelines: 0,
            in_rounds: false,
            in_turn: Vec::new(),
            outlined: 0,
        };
        emitter.inputs().into_iter().for_each(|input| emitter.show(input));
        emitter
    }

    /// The name of something at file scope that belongs to this kernel.
    pub fn global(&self, suffix: &str) -> String {
        format!("{}_{suffix}", self.name)
    }

    /// Scalars that the kernel only reads, but that one of its writes might reach.
    pub fn exposed(&self) -> Vec<VarId> {
        self.values.iter().copied().filter(|v| self.kernel.variables[v.0].may_alias).collect()
    }

    /// A scalar of the user's, as a parameter or a field.
    pub fn scalar(&self, variable: VarId) -> Variable {
        var(self.source.type_of(variable), self.source.name(variable))
    }

    /// The fields of the kernel's struct of values.
    pub fn value_fields(&self) -> Vec<Variable> {
        let parameters = (0..self.kernel.parameters.len()).map(|k| var("long", parameter(k)));
        self.values.iter().map(|&variable| self.scalar(variable)).chain(parameters).collect()
    }

    /// The pointer and the strides of a variable whose box is the `stayput_array` called `array`.
    pub fn handles(&self, variable: VarId, array: &c::Expr) -> Vec<Variable> {
        let base = self.scalar(variable).restricted().init(cast("void *", dot(array, "base")));
        let stride = |d: usize| item(dot(array, "stride"), self.source.place_in_box(variable, d));
        let strides = self.source.named_strides(variable).map(|(d, name)| long(name, stride(d)));
        [base].into_iter().chain(strides).collect()
    }

    fn inputs(&self) -> Vec<Variable> {
        let field = |field: Variable| field.clone().init(arrow("values", field.name));
        let arrays = self.arrays.iter().enumerate().flat_map(|(k, &array)| self.handles(array, &item("arrays", k)));
        self.value_fields().into_iter().map(field).chain(arrays).collect()
    }

    /// Lets outlined functions use a variable, until the enclosing [`Emitter::scoped`] ends.
    pub fn show(&mut self, variable: Variable) {
        self.visible.push(Variable { value: None, ..variable });
    }

    /// Writes a block. What it declares is visible only there.
    pub fn scoped(&mut self, write: impl FnOnce(&mut Self, &mut Block) -> isl::Result<()>) -> isl::Result<Block> {
        let (outside, mut out) = (self.visible.clone(), Block::new());
        write(self, &mut out)?;
        self.visible = outside;
        Ok(out)
    }

    /// Declares `const long`s that outlined functions can use. They may hide others of the same names.
    pub fn constants(&mut self, out: &mut Block, constants: Fields) {
        for (name, _) in &constants {
            if self.visible.iter().all(|known| known.name != *name) {
                self.show(var("long", name));
            }
        }
        out.constants(constants);
    }

    /// Writes a function that the runtime calls, and gives its name. It starts by fetching the inputs that it uses.
    pub fn callback(&mut self, role: Role, parameters: Vec<Variable>, body: Block) -> Name {
        let (name, used, mut start) = (self.global(&[self.variant, role.suffix].concat()), body.names(), Block::new());
        start.constant(pointer(format!("const {}", self.global("values")), "values").init("untyped_values"));
        self.inputs().into_iter().filter(|input| used.contains(&input.name)).for_each(|input| start.constant(input));
        let parameters = [vec![pointer("const void", "untyped_values")], parameters].concat();
        self.define(role, "", &name, parameters, [start, body]);
        name.into()
    }

    /// Makes `body` a function, and gives its call.
    pub fn outline(&mut self, role: Role, body: Block) -> c::Expr {
        let (name, used) = (format!("{}{}", self.global(role.suffix), self.outlined), body.names());
        self.outlined += 1;
        let parameters = Vec::from_iter(self.visible.iter().filter(|known| used.contains(&known.name)).cloned());
        let call = apply(&name, parameters.iter().map(|parameter| c::name(&parameter.name)));
        self.define(role, "STAYPUT_NOINLINE ", &name, parameters, [Block::new(), body]);
        call
    }

    fn define(
        &mut self,
        role: Role,
        first: &str,
        name: &str,
        parameters: Vec<Variable>,
        [mut start, rest]: [Block; 2],
    ) {
        let attribute = match role.is_bookkeeping {
            true => "STAYPUT_BOOKKEEPING ",
            false if self.complex => "STAYPUT_SCALAR ",
            false => "",
        };
        start.eval("STAYPUT_KEEP_CALLS");
        start.append(rest);
        self.file.define(role.summary, &format!("{first}{attribute}static void"), name, parameters, start);
    }
}
