//! Nodes of clang's syntax tree.

use super::{CType, Cursor, Location, Token, string, tokenize};
use clang_sys::*;
use std::marker::PhantomData;

/// The identity of an expression, or of all declarations of one thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Key(usize);

impl<'t> Cursor<'t> {
    pub(super) fn new(raw: CXCursor) -> Self {
        Cursor(raw, PhantomData)
    }

    fn unless_null(raw: CXCursor) -> Option<Self> {
        (unsafe { clang_Cursor_isNull(raw) == 0 && clang_isInvalid(raw.kind) == 0 }).then(|| Cursor::new(raw))
    }

    pub fn kind(self) -> CXCursorKind {
        self.0.kind
    }

    pub fn key(self) -> Key {
        Key(if self.is_declaration() { self.first_declaration().0.data[0] } else { self.0.data[1] } as usize)
    }

    pub fn is_declaration(self) -> bool {
        unsafe { clang_isDeclaration(self.kind()) != 0 }
    }

    pub fn is_expression(self) -> bool {
        unsafe { clang_isExpression(self.kind()) != 0 }
    }

    pub fn is_variable(self) -> bool {
        matches!(self.kind(), CXCursor_VarDecl | CXCursor_ParmDecl)
    }

    pub fn name(self) -> String {
        string(unsafe { clang_getCursorSpelling(self.0) })
    }

    /// A parameter declared as an array keeps that type here, and so do expressions that use it.
    pub fn ty(self) -> CType<'t> {
        CType::new(unsafe { clang_getCursorType(self.0) })
    }

    pub fn children(self) -> Vec<Cursor<'t>> {
        extern "C" fn visit(child: CXCursor, _: CXCursor, found: CXClientData) -> CXChildVisitResult {
            unsafe { &mut *found.cast::<Vec<Cursor>>() }.push(Cursor::new(child));
            CXChildVisit_Continue
        }
        let mut found: Vec<Cursor> = Vec::new();
        unsafe { clang_visitChildren(self.0, visit, (&raw mut found).cast()) };
        found
    }

    /// The children that are expressions.
    pub fn operands(self) -> Vec<Cursor<'t>> {
        self.children().into_iter().filter(|child| child.is_expression()).collect()
    }

    /// The operand, if this is a conversion that the source does not spell out.
    pub fn implicitly_converted(self) -> Option<Cursor<'t>> {
        if self.kind() != CXCursor_UnexposedExpr {
            return None;
        }
        match self.children()[..] {
            [operand] if unsafe { clang_equalRanges(self.extent(), operand.extent()) != 0 } => Some(operand),
            _ => None,
        }
    }

    /// What is left without parentheses and implicit conversions.
    pub fn bare(mut self) -> Cursor<'t> {
        loop {
            let inner =
                if self.kind() == CXCursor_ParenExpr { self.operands().pop() } else { self.implicitly_converted() };
            match inner {
                Some(inner) => self = inner,
                None => return self,
            }
        }
    }

    pub fn referenced(self) -> Option<Cursor<'t>> {
        Cursor::unless_null(unsafe { clang_getCursorReferenced(self.0) })
    }

    pub fn definition(self) -> Option<Cursor<'t>> {
        Cursor::unless_null(unsafe { clang_getCursorDefinition(self.0) })
    }

    pub fn first_declaration(self) -> Cursor<'t> {
        Cursor::new(unsafe { clang_getCanonicalCursor(self.0) })
    }

    pub fn initializer(self) -> Option<Cursor<'t>> {
        Cursor::unless_null(unsafe { clang_Cursor_getVarDeclInitializer(self.0) })
    }

    /// The body of a function's definition.
    pub fn body(self) -> Option<Cursor<'t>> {
        self.children().into_iter().rfind(|child| child.kind() == CXCursor_CompoundStmt)
    }

    /// The parameters of a function, or the arguments of a call.
    pub fn arguments(self) -> Vec<Cursor<'t>> {
        let count = unsafe { clang_Cursor_getNumArguments(self.0) }.max(0) as u32;
        (0..count).map(|k| Cursor::new(unsafe { clang_Cursor_getArgument(self.0, k) })).collect()
    }

    /// Whether this variable is made anew each time its block is entered.
    pub fn is_automatic(self) -> bool {
        unsafe { clang_Cursor_hasVarDeclGlobalStorage(self.0) == 0 }
    }

    pub fn is_register(self) -> bool {
        unsafe { clang_Cursor_getStorageClass(self.0) == CX_SC_Register }
    }

    /// Whether other files can name it.
    pub fn is_external(self) -> bool {
        unsafe { clang_getCursorLinkage(self.0) == CXLinkage_External }
    }

    pub fn is_bit_field(self) -> bool {
        unsafe { clang_Cursor_isBitField(self.0) != 0 }
    }

    pub fn has_attribute(self, name: &str) -> bool {
        let named = |child: &Cursor| child.first_token().is_some_and(|token| token.trim_matches('_') == name);
        let any = unsafe { clang_Cursor_hasAttrs(self.0) != 0 };
        any && self.children().iter().filter(|child| unsafe { clang_isAttribute(child.kind()) != 0 }).any(named)
    }

    pub fn binary_operator(self) -> CXBinaryOperatorKind {
        unsafe { clang_getCursorBinaryOperatorKind(self.0) }
    }

    pub fn unary_operator(self) -> CXUnaryOperatorKind {
        unsafe { clang_getCursorUnaryOperatorKind(self.0) }
    }

    fn evaluate<T>(self, kind: CXEvalResultKind, read: impl FnOnce(CXEvalResult) -> T) -> Option<T> {
        let result = unsafe { clang_Cursor_Evaluate(self.0) };
        if result.is_null() {
            return None;
        }
        let value = (unsafe { clang_EvalResult_getKind(result) } == kind).then(|| read(result));
        unsafe { clang_EvalResult_dispose(result) };
        value
    }

    /// The value of a constant of at most 64 bits. Side effects are ignored.
    pub fn integer(self) -> Option<i128> {
        self.evaluate(CXEval_Int, |result| unsafe {
            if clang_EvalResult_isUnsignedInt(result) != 0 {
                clang_EvalResult_getAsUnsigned(result).into()
            } else {
                clang_EvalResult_getAsLongLong(result).into()
            }
        })
    }

    /// The value of a floating constant, rounded to a double.
    pub fn real(self) -> Option<f64> {
        self.evaluate(CXEval_Float, |result| unsafe { clang_EvalResult_getAsDouble(result) })
    }

    fn extent(self) -> CXSourceRange {
        unsafe { clang_getCursorExtent(self.0) }
    }

    /// For a declaration, where its name is.
    pub fn location(self) -> Location<'t> {
        Location::new(unsafe { clang_getCursorLocation(self.0) })
    }

    pub fn start(self) -> Location<'t> {
        Location::new(unsafe { clang_getRangeStart(self.extent()) })
    }

    pub fn end(self) -> Location<'t> {
        Location::new(unsafe { clang_getRangeEnd(self.extent()) })
    }

    /// The tokens written in the file from where this begins up to `end`, with macros unexpanded.
    pub fn tokens_until(self, end: Location) -> Vec<Token> {
        let unit = unsafe { clang_Cursor_getTranslationUnit(self.0) };
        let written = |location: Location| {
            let (file, offset) = location.expansion();
            unsafe { clang_getLocationForOffset(unit, file, offset as u32) }
        };
        let tokens = tokenize(unit, unsafe { clang_getRange(written(self.start()), written(end)) });
        tokens.into_iter().filter(|token| !token.comment).collect()
    }

    /// The tokens of a macro's definition, its name first.
    pub fn macro_tokens(self) -> Vec<Token> {
        let tokens = tokenize(unsafe { clang_Cursor_getTranslationUnit(self.0) }, self.extent());
        tokens.into_iter().filter(|token| !token.comment).collect()
    }

    /// The first token after preprocessing.
    pub fn first_token(self) -> Option<String> {
        let start = self.start().0;
        let tokens = unsafe { tokenize(clang_Cursor_getTranslationUnit(self.0), clang_getRange(start, start)) };
        tokens.into_iter().next().map(|token| token.text)
    }

    pub(super) fn raw(self) -> CXCursor {
        self.0
    }
}
