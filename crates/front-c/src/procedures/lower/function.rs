//! One function: its parameters, its result, and what is noted while its body is read.

use super::arithmetic::wrap;
use super::symbols::EXPOSING;
use super::types::{Form, Shape, Type};
use super::{Lowered, Lowering, NOT_UNDERSTOOD, Unreadable};
use crate::clang::Cursor;
use crate::procedures::outline::Declaration;
use ir::{Effect, Expr, Kind, Label, Place, Procedure, Statement, VarId};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

/// How deeply the statements of a procedure may nest, for the sake of those who walk them.
const DEEPEST_STATEMENT: usize = 300;

/// Functions that return more than once.
const RETURNING_TWICE: [&str; 6] = ["setjmp", "sigsetjmp", "builtin_setjmp", "vfork", "getcontext", "swapcontext"];

/// Where `break` or `continue` goes.
#[derive(Clone, Copy)]
pub struct Target {
    pub label: Label,
    /// The first token of the statement that it leaves or reaches.
    pub token: usize,
}

/// The state of the function that is being read.
#[derive(Default)]
pub struct Frame<'t> {
    pub locals: Vec<VarId>,
    pub result: Option<(Place, Shape)>,
    /// No loop gets a site without it.
    pub allows_sites: bool,
    /// The identifiers that follow a `&` anywhere.
    pub addressed: HashSet<&'t str>,
    /// The automatic scalars that no call can reach.
    pub sheltered: HashSet<VarId>,
    /// Each use of a variable so far, with the token that declares it there.
    pub mentions: Vec<(VarId, usize)>,
    pub label_count: u32,
    pub used_labels: HashSet<Label>,
    /// By the token of each of the user's labels, what stands for it.
    pub labels: HashMap<usize, Label>,
    /// The tokens of those labels that have been passed.
    pub defined_labels: Vec<usize>,
    /// The keyword of each jump so far, and a token of the statement that it leaves or reaches.
    pub jumps: Vec<(usize, usize)>,
    /// By the token of each label in a loop, the tokens of the innermost such loop.
    pub enclosing_loops: HashMap<usize, Range<usize>>,
    pub break_target: Option<Target>,
    pub continue_target: Option<Target>,
    /// The cases of the innermost `switch`, unless a loop has begun within it. `default` has no values.
    pub cases: Option<Vec<(Option<[Cursor<'t>; 2]>, Label)>>,
    /// The first tokens of the declarations that a copy could not jump over and make up for.
    pub rigid: Vec<usize>,
    /// How many statement expressions are open. Nothing may jump into one.
    pub sealed: usize,
    /// How many expressions are open.
    pub expression_depth: usize,
    /// The initialiser of a static variable is being read.
    pub is_static: bool,
}

fn depth(list: &[Statement]) -> usize {
    list.iter().flat_map(Statement::lists).map(|inner| 1 + depth(inner)).max().unwrap_or(0)
}

impl<'t> Lowering<'t> {
    /// Adds the procedure for a definition, or for a declaration of an alias.
    pub(super) fn function(&mut self, cursor: Cursor<'t>, declaration: &Declaration<'t>) {
        let (name, source) = (cursor.name(), self.source);
        let global = &self.globals[&name];
        let has_own_options = global.has_attribute(source, &["optimize", "target", "target_clones", "optnone"])
            || self.pragmas.options_change.is_some_and(|token| token < declaration.tokens.end);
        let (symbol, linkage) = (global.symbol(&name), global.linkage(source, cursor));
        let is_entry = name == "main" || declaration.is_system || global.has_attribute(source, &EXPOSING);
        self.unit.has_exit_handler |= global.has_attribute(source, &["destructor", "section"]);
        let after_ampersand = declaration.tokens.clone().filter(|&at| source.word(at) == "&");
        let addressed =
            after_ampersand.filter_map(|at| source.words(at + 1..declaration.tokens.end).find(|&word| word != "("));
        let allows_sites = !has_own_options && !declaration.is_system;
        self.frame = Frame { allows_sites, addressed: addressed.collect(), ..Frame::default() };
        self.move_to(self.main_token(cursor));
        let position = self.position;
        let parameters = cursor
            .arguments()
            .into_iter()
            .map(|argument| self.parameter(argument, declaration.head()))
            .collect::<Vec<_>>();
        let returned = Type::new(cursor.result_type()).shape;
        if returned.form != Form::Void {
            let id = self.automatic("result".into(), Some(returned.bytes));
            self.frame.result = Some((Place::variable(id, returned.class(), returned.bytes), returned));
        }
        let (result, own_variables) = (self.frame.result.clone().map(|(place, _)| place), self.frame.locals.len());
        let body = match self.apart(|this| this.body(cursor, declaration, &parameters)) {
            Ok((body, ())) if depth(&body) <= DEEPEST_STATEMENT => body,
            other => {
                let Unreadable(what) = other.err().unwrap_or(Unreadable("statements that nest too deeply"));
                self.frame.locals.truncate(own_variables);
                let mut handed = self.named_in(declaration.tokens.clone());
                handed.retain(|address| *address != Expr::Procedure(symbol.clone()));
                if declaration.body.is_none() {
                    handed.clone().into_iter().for_each(|address| self.expose(address));
                }
                handed.extend(parameters.iter().map(|place| place.clone().load()));
                handed.extend(result.iter().map(|place| place.address.clone()));
                let kind = Kind::Effect(Effect::Unknown { what: what.into(), handed, escapes: true }, None);
                vec![Statement::new(kind, position)]
            }
        };
        let locals = std::mem::take(&mut self.frame).locals;
        self.unit.procedures.push(Procedure {
            name,
            symbol,
            linkage,
            is_entry,
            parameters,
            result,
            locals,
            body,
            position,
        });
    }

    fn parameter(&mut self, parameter: Cursor<'t>, head: Range<usize>) -> Place {
        let shape = Type::of(parameter).shape;
        let start = self.first_token(parameter).clamp(head.start, head.end);
        let id = self.local(parameter, start..head.end);
        Place::variable(id, shape.class(), shape.bytes)
    }

    fn body(&mut self, function: Cursor<'t>, declaration: &Declaration<'t>, parameters: &[Place]) -> Lowered<()> {
        let source = self.source;
        let brace = declaration.body.ok_or(Unreadable("another function's body"))?;
        if declaration.is_spoilt {
            return Err(Unreadable("code that libclang cannot read"));
        }
        if self.pragmas.are_live_in(brace..declaration.tokens.end) {
            return Err(Unreadable("OpenMP or OpenACC directives of its own"));
        }
        if source.attributes(declaration.tokens.clone()).any(|name| name == "cleanup") {
            return Err(Unreadable("a variable with a cleanup function"));
        }
        for word in source.words(brace..declaration.tokens.end) {
            if RETURNING_TWICE.contains(&word.trim_start_matches('_')) {
                return Err(Unreadable("a call that may return twice"));
            }
        }
        let is_old_style = source.word(brace - 1) == ";";
        for (parameter, place) in std::iter::zip(function.arguments(), parameters) {
            self.declare_lengths(parameter)?;
            let shape = Type::of(parameter).shape;
            // Without a prototype, it is the callee that narrows an argument.
            if is_old_style && shape.promoted() != shape {
                self.emit(Kind::Store(place.clone(), wrap(place.clone().load(), shape)));
            }
        }
        self.statement(function.body().ok_or(NOT_UNDERSTOOD)?)?;
        let enters_loop = |(from, to): &(usize, usize)| {
            self.frame.enclosing_loops.get(to).is_some_and(|tokens| !tokens.contains(from))
        };
        if self.frame.jumps.iter().any(enters_loop) { Err(Unreadable("a jump into a loop")) } else { Ok(()) }
    }
}
