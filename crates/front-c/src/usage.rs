//! Every declaration in the user's code and every mention of it, whether or not a region models that code.

use crate::clang::{Cursor, Key};
use crate::text::Text;
use clang_sys::*;
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// Only its type matters, as under `sizeof`.
    Unevaluated,
    Read,
    /// It, or a part of it, is assigned.
    Write,
    /// Likewise, by `+=`, `++` or their kin.
    Update,
    /// Its address is taken, or it is used in a way that is not understood.
    Escape,
}

pub struct Mention {
    pub expression: Key,
    pub kind: Use,
    pub offset: usize,
}

/// A name declared within a function of the main file.
pub struct Scoped {
    pub declaration: Key,
    pub scope: Range<usize>,
}

#[derive(Default)]
pub struct Usage {
    mentions: HashMap<Key, Vec<Mention>>,
    pub scoped: HashMap<String, Vec<Scoped>>,
    /// The place of each thing's first declaration among those at file scope.
    pub order: HashMap<Key, usize>,
    pub labels: Vec<usize>,
    pub file_scope_names: BTreeSet<String>,
    pub calls_mpi: bool,
}

/// A node still to be visited, how its value is used, and where its block ends.
type Visit<'t> = (Cursor<'t>, Use, usize);

impl Usage {
    pub fn new(text: &Text, top_level: &[Cursor]) -> Usage {
        let mut usage = Usage::default();
        for (place, &declaration) in top_level.iter().enumerate().filter(|(_, cursor)| cursor.is_declaration()) {
            usage.order.entry(declaration.key()).or_insert(place);
            let system = declaration.location().in_system_header();
            if !system {
                usage.note_file_scope(declaration);
            }
            if !system || declaration.kind() == CXCursor_FunctionDecl && declaration.body().is_some() {
                let end = text.reach(declaration).map_or(0, |reach| reach.end);
                let mut stack: Vec<Visit> = declaration.children().into_iter().map(|c| (c, Use::Read, end)).collect();
                while let Some(visit) = stack.pop() {
                    usage.visit(text, visit, &mut stack);
                }
            }
        }
        usage
    }

    fn note_file_scope(&mut self, declaration: Cursor) {
        let name = declaration.name();
        if declaration.kind() != CXCursor_FieldDecl && !name.is_empty() && !name.contains(' ') {
            self.file_scope_names.insert(name);
        }
        if matches!(declaration.kind(), CXCursor_EnumDecl | CXCursor_StructDecl | CXCursor_UnionDecl) {
            let members = declaration.children().into_iter().filter(|member| member.is_declaration());
            members.for_each(|member| self.note_file_scope(member));
        }
    }

    fn visit<'t>(&mut self, text: &Text, (cursor, kind, mut end): Visit<'t>, stack: &mut Vec<Visit<'t>>) {
        match cursor.kind() {
            CXCursor_DeclRefExpr | CXCursor_TypeRef => self.note_mention(cursor, kind),
            CXCursor_CompoundStmt | CXCursor_ForStmt => end = text.reach(cursor).map_or(end, |reach| reach.end),
            CXCursor_LabelStmt if text.file.holds(cursor.location()) => self.labels.push(cursor.location().offset()),
            CXCursor_FieldDecl => {}
            _ if cursor.is_declaration() && text.file.holds(cursor.location()) => {
                let scoped = Scoped { declaration: cursor.key(), scope: cursor.location().offset()..end };
                self.scoped.entry(cursor.name()).or_default().push(scoped);
            }
            _ => {}
        }
        let unevaluated = kind == Use::Unevaluated || cursor.kind() == CXCursor_UnaryExpr && cursor.integer().is_some();
        for (position, child) in cursor.children().into_iter().enumerate() {
            let (child, kind) =
                if unevaluated { (child, Use::Unevaluated) } else { use_of(cursor, kind, position, child) };
            stack.push((child, kind, end));
        }
    }

    fn note_mention(&mut self, expression: Cursor, kind: Use) {
        let Some(declaration) = expression.referenced() else { return };
        if declaration.kind() == CXCursor_FunctionDecl {
            let name = declaration.name();
            self.calls_mpi |= name.starts_with("MPI_") || name.starts_with("PMPI_");
        }
        let mention = Mention { expression: expression.key(), kind, offset: expression.location().offset() };
        self.mentions.entry(declaration.key()).or_default().push(mention);
    }

    pub fn mentions(&self, declaration: Key) -> &[Mention] {
        self.mentions.get(&declaration).map_or(&[], Vec::as_slice)
    }

    pub fn has(&self, variable: Cursor, kind: Use) -> bool {
        self.mentions(variable.key()).iter().any(|mention| mention.kind == kind)
    }

    /// Whether it keeps the value that it is created with.
    pub fn never_changes(&self, variable: Cursor) -> bool {
        !variable.is_external()
            && self.mentions(variable.key()).iter().all(|mention| matches!(mention.kind, Use::Read | Use::Unevaluated))
    }

    pub fn written_in(&self, variable: Cursor, range: Range<usize>) -> bool {
        self.mentions(variable.key())
            .iter()
            .any(|mention| matches!(mention.kind, Use::Write | Use::Update) && range.contains(&mention.offset))
    }
}

/// The array that `expression` turns into a pointer, if it does.
fn decayed(expression: Cursor) -> Option<Cursor> {
    let array = expression.implicitly_converted().filter(|operand| operand.ty().is_array())?;
    let bare = array.bare();
    let parameter = bare.kind() == CXCursor_DeclRefExpr && bare.referenced()?.kind() == CXCursor_ParmDecl;
    (!parameter).then_some(array)
}

/// How `parent`, itself used as `kind`, uses its child at `position`.
fn use_of<'t>(parent: Cursor<'t>, kind: Use, position: usize, child: Cursor<'t>) -> (Cursor<'t>, Use) {
    let kind = match parent.kind() {
        CXCursor_ParenExpr | CXCursor_MemberRefExpr => kind,
        CXCursor_ArraySubscriptExpr => return decayed(child).map_or((child, Use::Escape), |array| (array, kind)),
        CXCursor_UnexposedExpr if parent.implicitly_converted().is_some() && decayed(parent).is_none() => Use::Read,
        CXCursor_CompoundAssignOperator if position == 0 => Use::Update,
        CXCursor_BinaryOperator if position == 0 && parent.binary_operator() == CXBinaryOperator_Assign => Use::Write,
        CXCursor_UnaryOperator
            if (CXUnaryOperator_PostInc..=CXUnaryOperator_PreDec).contains(&parent.unary_operator()) =>
        {
            Use::Update
        }
        CXCursor_UnaryExpr => Use::Read,
        // Array bounds and the items of initializers are read without a conversion that says so.
        CXCursor_CStyleCastExpr | CXCursor_InitListExpr if !child.ty().is_array() => Use::Read,
        _ if parent.is_declaration() => Use::Read,
        _ => Use::Escape,
    };
    (child, kind)
}
