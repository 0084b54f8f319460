//! Statements, declarations and functions.

use super::expr::{Expr, Fields, advance, assign, le, lt};
use super::name::Name;
use std::collections::BTreeSet;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pointer {
    Plain,
    Const,
    Restrict,
}

/// A variable, a parameter or a field.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Variable {
    /// With its qualifiers and its storage class.
    pub ty: String,
    pub pointer: Option<Pointer>,
    pub name: Name,
    /// One that is missing follows from the value.
    pub lengths: Vec<Option<Expr>>,
    pub value: Option<Expr>,
}

pub(crate) fn var(ty: impl Into<String>, name: impl Into<Name>) -> Variable {
    Variable { ty: ty.into(), pointer: None, name: name.into(), lengths: Vec::new(), value: None }
}

pub(crate) fn pointer(ty: impl Into<String>, name: impl Into<Name>) -> Variable {
    Variable { pointer: Some(Pointer::Plain), ..var(ty, name) }
}

pub(crate) fn long(name: impl Into<Name>, value: impl Into<Expr>) -> Variable {
    var("long", name).init(value)
}

impl Variable {
    pub fn init(self, value: impl Into<Expr>) -> Variable {
        Variable { value: Some(value.into()), ..self }
    }

    pub fn sized(mut self, length: impl Into<Expr>) -> Variable {
        self.lengths.push(Some(length.into()));
        self
    }

    pub fn unsized_array(mut self) -> Variable {
        self.lengths.push(None);
        self
    }

    pub fn restricted(self) -> Variable {
        Variable { pointer: Some(Pointer::Restrict), ..self }
    }

    pub fn constant(self) -> Variable {
        match self.pointer {
            Some(_) => Variable { pointer: Some(Pointer::Const), ..self },
            None => Variable { ty: format!("const {}", self.ty), ..self },
        }
    }

    pub(super) fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.lengths.iter().flatten().chain(&self.value)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Pragma {
    /// With the number of lanes, if the compiler is not to choose.
    Simd(Option<Expr>),
    Unroll(i128),
    /// A team of so many threads.
    Parallel(Expr),
}

/// What stands before the body of a loop.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Head {
    /// It has `variables` of one type, or else may have a `start`.
    For {
        variables: Vec<Variable>,
        start: Option<Expr>,
        test: Expr,
        step: Option<Expr>,
    },
    While(Expr),
    Macro(Expr),
}

impl Head {
    pub fn new(variables: Vec<Variable>, test: Expr, step: impl Into<Option<Expr>>) -> Head {
        Head::For { variables, start: None, test, step: step.into() }
    }

    /// From `first` to `last`, which is evaluated once.
    pub fn counted(counter: &Name, first: impl Into<Expr>, last: impl Into<Expr>) -> Head {
        Head::new(vec![long(counter, first), long("last", last)], le(counter, "last"), advance(counter, 1))
    }

    /// From `first` up to `last`, which is evaluated each time.
    pub fn stepping(
        counter: impl Into<Name>,
        first: impl Into<Expr>,
        last: impl Into<Expr>,
        step: impl Into<Expr>,
    ) -> Head {
        let counter = &counter.into();
        Head::new(vec![long(counter, first)], le(counter, last), advance(counter, step))
    }

    /// From zero, `count` times.
    pub fn times(ty: &str, counter: &str, count: impl Into<Expr>) -> Head {
        Head::new(vec![var(ty, counter).init(0)], lt(counter, count), advance(counter, 1))
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Stmt {
    /// Any text.
    Comment(String),
    /// Of one type.
    Declare(Vec<Variable>),
    /// Likewise, with values that have no effects. Those that nothing mentions are never printed, so what their
    /// values mention need not be in scope.
    Constants(Vec<Variable>),
    Enum(Fields),
    Eval(Expr),
    Return(Option<Expr>),
    Break,
    Continue,
    Block(Block),
    If {
        test: Expr,
        then: Block,
        otherwise: Block,
    },
    Loop {
        pragma: Option<Pragma>,
        head: Box<Head>,
        body: Block,
    },
}

impl Stmt {
    pub(super) fn variables(&self) -> &[Variable] {
        match self {
            Stmt::Declare(variables) | Stmt::Constants(variables) => variables,
            Stmt::Loop { head, .. } if let Head::For { variables, .. } = &**head => variables,
            _ => &[],
        }
    }

    /// Without those in its blocks.
    pub(super) fn expressions(&self) -> Vec<&Expr> {
        let mut all = Vec::from_iter(self.variables().iter().flat_map(Variable::expressions));
        match self {
            Stmt::Enum(fields) => all.extend(fields.iter().map(|field| &field.1)),
            Stmt::Eval(expr) | Stmt::Return(Some(expr)) | Stmt::If { test: expr, .. } => all.push(expr),
            Stmt::Loop { pragma, head, .. } => {
                if let Some(Pragma::Simd(Some(expr)) | Pragma::Parallel(expr)) = pragma {
                    all.push(expr);
                }
                match &**head {
                    Head::For { start, test, step, .. } => all.extend(start.iter().chain([test]).chain(step)),
                    Head::While(expr) | Head::Macro(expr) => all.push(expr),
                }
            }
            _ => {}
        }
        all
    }

    pub(super) fn blocks(&self) -> Vec<&Block> {
        match self {
            Stmt::Block(body) | Stmt::Loop { body, .. } => vec![body],
            Stmt::If { then, otherwise, .. } => vec![then, otherwise],
            _ => Vec::new(),
        }
    }

    pub(super) fn blocks_mut(&mut self) -> Vec<&mut Block> {
        match self {
            Stmt::Block(body) | Stmt::Loop { body, .. } => vec![body],
            Stmt::If { then, otherwise, .. } => vec![then, otherwise],
            _ => Vec::new(),
        }
    }

    pub(super) fn walk<'s>(&'s self, visit: &mut dyn FnMut(&'s Stmt)) {
        visit(self);
        self.blocks().into_iter().flat_map(|block| &block.0).for_each(|inner| inner.walk(visit));
    }

    /// What it and the statements within it mention.
    pub(super) fn names(&self) -> BTreeSet<&Name> {
        let mut names = BTreeSet::new();
        self.walk(&mut |stmt| names.extend(stmt.expressions().into_iter().flat_map(Expr::names)));
        names
    }
}

/// Statements in a row. Its methods append to it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Block(pub(super) Vec<Stmt>);

impl From<Stmt> for Block {
    fn from(stmt: Stmt) -> Block {
        Block(vec![stmt])
    }
}

impl From<Expr> for Block {
    fn from(expr: Expr) -> Block {
        Stmt::Eval(expr).into()
    }
}

impl Block {
    pub fn new() -> Block {
        Block::default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The variables, functions and macros that it mentions.
    pub fn names(&self) -> BTreeSet<&Name> {
        self.0.iter().flat_map(Stmt::names).collect()
    }

    pub fn push(&mut self, stmt: Stmt) {
        self.0.push(stmt);
    }

    pub fn append(&mut self, more: Block) {
        self.0.extend(more.0);
    }

    pub fn comment(&mut self, text: impl Into<String>) {
        self.push(Stmt::Comment(text.into()));
    }

    pub fn eval(&mut self, expr: impl Into<Expr>) {
        self.push(Stmt::Eval(expr.into()));
    }

    pub fn assign(&mut self, target: impl Into<Expr>, value: impl Into<Expr>) {
        self.eval(assign(target, value));
    }

    pub fn declare(&mut self, variable: Variable) {
        self.push(Stmt::Declare(vec![variable]));
    }

    /// Its value must have no effects.
    pub fn constant(&mut self, variable: Variable) {
        self.push(Stmt::Constants(vec![variable.constant()]));
    }

    /// Of type `long`. Their values must have no effects.
    pub fn constants(&mut self, values: impl IntoIterator<Item = (Name, Expr)>) {
        self.push(Stmt::Constants(values.into_iter().map(|(name, value)| long(name, value).constant()).collect()));
    }

    pub fn finish(&mut self, value: impl Into<Expr>) {
        self.push(Stmt::Return(Some(value.into())));
    }

    pub fn return_if(&mut self, test: Expr, value: impl Into<Expr>) {
        self.when(test, Stmt::Return(Some(value.into())));
    }

    /// In braces of its own.
    pub fn scope(&mut self, body: Block) {
        self.push(Stmt::Block(body));
    }

    pub fn when(&mut self, test: impl Into<Expr>, then: impl Into<Block>) {
        self.either(test, then, Block::new());
    }

    /// Like [`Block::when`], or without a test like [`Block::scope`].
    pub fn guarded(&mut self, test: Option<Expr>, body: Block) {
        match test {
            Some(test) => self.when(test, body),
            None => self.scope(body),
        }
    }

    pub fn either(&mut self, test: impl Into<Expr>, then: impl Into<Block>, otherwise: impl Into<Block>) {
        self.push(Stmt::If { test: test.into(), then: then.into(), otherwise: otherwise.into() });
    }

    pub fn repeat(&mut self, head: Head, body: impl Into<Block>) {
        self.repeat_with(None, head, body);
    }

    pub fn repeat_with(&mut self, pragma: impl Into<Option<Pragma>>, head: Head, body: impl Into<Block>) {
        self.push(Stmt::Loop { pragma: pragma.into(), head: head.into(), body: body.into() });
    }

    /// A loop around this block.
    pub fn within(self, head: Head) -> Block {
        Stmt::Loop { pragma: None, head: head.into(), body: self }.into()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Function {
    /// One sentence on what it is for.
    pub summary: String,
    /// Its attributes, its storage class and the type of its result.
    pub specifiers: String,
    pub name: String,
    pub parameters: Vec<Variable>,
    pub body: Block,
}

#[derive(Clone, Debug)]
pub(crate) enum Item {
    Comment(String),
    Include(&'static str),
    /// A `typedef`. Each field may have a comment.
    Struct(String, Vec<(Variable, Option<String>)>),
    Variable(Variable),
    /// An array of `char` that stands for a symbol of the linker's.
    Symbol(Name, String),
    Function(Function),
}

/// A part of a translation unit. `to_string` prints it.
#[derive(Clone, Debug, Default)]
pub(crate) struct File {
    pub items: Vec<Item>,
    /// Generated names that stand for something of the user's, and the identifiers to print for them.
    pub aliases: Vec<(Name, String)>,
}

impl File {
    pub fn define(
        &mut self,
        summary: impl Into<String>,
        specifiers: &str,
        name: &str,
        parameters: Vec<Variable>,
        body: Block,
    ) {
        let (summary, specifiers, name) = (summary.into(), specifiers.into(), name.into());
        self.items.push(Item::Function(Function { summary, specifiers, name, parameters, body }));
    }
}
