//! What editing must know of the text, beyond the unit. All positions are numbers of tokens. An object keeps it, so
//! that the link needs no libclang.

use ir::{Method, Place, SiteId, VarId};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

#[derive(Default, Serialize, Deserialize)]
pub struct Anchors {
    /// By [`SiteId`].
    pub sites: Vec<Anchor>,
    /// By [`ir::Cut::id`]. None stands for the [`LoopText::others`] of a loop.
    pub cuts: Vec<Option<Range<usize>>>,
    /// The name of each variable of the user's.
    pub spellings: BTreeMap<VarId, String>,
    /// By a variable and a temporary for a length in its type, an expression for that length.
    pub lengths: BTreeMap<(VarId, VarId), String>,
    /// The `register` keyword that keeps a variable from having an address.
    pub registers: BTreeMap<VarId, usize>,
    /// Of the variables that the text in front of a loop can name.
    pub types: BTreeMap<VarId, Declared>,
    /// By the name of each symbol, its variable and all its declarators.
    pub statics: BTreeMap<String, (VarId, Vec<Declarator>)>,
}

/// What the type of a variable means for passing it to a function.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Declared {
    Plain,
    Array,
    Restrict,
    /// It is volatile, or has a length that only the run knows.
    Immovable,
}

#[derive(Serialize, Deserialize)]
pub enum Anchor {
    Call(Range<usize>),
    Loop(Box<LoopText>),
    Update(Box<UpdateText>),
}

/// An [`ir::Update`]: an expression whose value is not used, or an `if`.
#[derive(Serialize, Deserialize)]
pub struct UpdateText {
    pub tokens: Range<usize>,
    pub is_statement: bool,
    pub operands: Operands,
    /// Its first.
    pub target: Place,
    pub method: Method,
}

#[derive(Serialize, Deserialize)]
pub enum Operands {
    /// The target and the terms.
    Sum(Range<usize>, Vec<Term>),
    /// For each target, all the places where its new value stands.
    Selection(Vec<Vec<Range<usize>>>),
}

#[derive(Serialize, Deserialize)]
pub struct Term {
    /// None for the 1 of `++` and `--`.
    pub tokens: Option<Range<usize>>,
    pub subtracts: bool,
}

/// A `for` statement.
#[derive(Serialize, Deserialize)]
pub struct LoopText {
    pub tokens: Range<usize>,
    pub body: usize,
    /// The first part of its head with the `;`, if that does more than set the counter. It is moved before the loop.
    pub prelude: Option<Range<usize>>,
    /// What the third part of its head does besides stepping the counter.
    pub others: Vec<Range<usize>>,
    pub counter: VarId,
    /// The counter's type, as C spells it.
    pub ty: String,
    pub declares_counter: bool,
    pub is_upward: bool,
    /// If it is a constant.
    pub step: Option<i64>,
    /// The loop that ends its body.
    pub inner: Option<SiteId>,
    /// Those of [`ir::Site::declared`] that cannot be stored to.
    pub constants: BTreeSet<VarId>,
    /// The labels that its body defines.
    pub labels: Vec<String>,
    /// The keywords of the jumps that leave it, which OpenMP forbids.
    pub exits: Vec<usize>,
    /// The variables that it mentions, and that are declared before it.
    pub outer: BTreeSet<VarId>,
    /// Those of them that end with their function's call.
    pub automatic: BTreeSet<VarId>,
}

/// One of the declarators of a declaration.
#[derive(Clone, Serialize, Deserialize)]
pub struct Declarator {
    /// The specifiers that all the declaration's declarators share.
    pub specifiers: Range<usize>,
    /// The commas between those declarators.
    pub commas: Vec<usize>,
    /// Which of them it is.
    pub number: usize,
}

impl Anchors {
    pub fn add(&mut self, anchor: Anchor) -> SiteId {
        self.sites.push(anchor);
        SiteId(self.sites.len() as u32 - 1)
    }

    pub fn loop_text(&self, site: SiteId) -> Option<&LoopText> {
        if let Anchor::Loop(text) = self.sites.get(site.0 as usize)? { Some(text) } else { None }
    }

    pub fn update_text(&self, site: SiteId) -> Option<&UpdateText> {
        if let Anchor::Update(text) = self.sites.get(site.0 as usize)? { Some(text) } else { None }
    }
}
