//! C's types as clang sees them.

use super::{CType, Cursor, string};
use clang_sys::*;
use region::{Precision, Type};
use std::marker::PhantomData;

impl PartialEq for CType<'_> {
    /// Whatever their outermost qualifiers.
    fn eq(&self, other: &Self) -> bool {
        unsafe { clang_equalTypes(clang_getUnqualifiedType(self.0), clang_getUnqualifiedType(other.0)) != 0 }
    }
}

impl<'t> CType<'t> {
    pub(super) fn new(raw: CXType) -> Self {
        CType(unsafe { clang_getCanonicalType(raw) }, PhantomData)
    }

    pub(super) fn raw(self) -> CXType {
        self.0
    }

    pub fn kind(self) -> CXTypeKind {
        self.0.kind
    }

    pub fn name(self) -> String {
        string(unsafe { clang_getTypeSpelling(self.0) })
    }

    pub fn is_const(self) -> bool {
        unsafe { clang_isConstQualifiedType(self.0) != 0 }
    }

    pub fn is_volatile(self) -> bool {
        unsafe { clang_isVolatileQualifiedType(self.0) != 0 }
    }

    pub fn is_array(self) -> bool {
        matches!(self.kind(), CXType_ConstantArray | CXType_VariableArray | CXType_IncompleteArray)
    }

    /// What a pointer points to, or an array holds.
    pub fn target(self) -> Option<CType<'t>> {
        match self.kind() {
            CXType_Pointer => Some(CType::new(unsafe { clang_getPointeeType(self.0) })),
            _ => self.is_array().then(|| CType::new(unsafe { clang_getArrayElementType(self.0) })),
        }
    }

    /// The length of an array, if it is a constant.
    pub fn length(self) -> Option<u64> {
        unsafe { clang_getArraySize(self.0) }.try_into().ok()
    }

    pub fn bytes(self) -> Option<u64> {
        unsafe { clang_Type_getSizeOf(self.0) }.try_into().ok()
    }

    pub fn alignment(self) -> Option<u64> {
        unsafe { clang_Type_getAlignOf(self.0) }.try_into().ok()
    }

    pub fn declaration(self) -> Cursor<'t> {
        Cursor::new(unsafe { clang_getTypeDeclaration(self.0) })
    }

    /// The fields of a struct, each with its offset in bytes.
    pub fn fields(self) -> Vec<(Cursor<'t>, u64)> {
        extern "C" fn visit(field: CXCursor, found: CXClientData) -> CXVisitorResult {
            unsafe { &mut *found.cast::<Vec<Cursor>>() }.push(Cursor::new(field));
            CXVisit_Continue
        }
        let mut found: Vec<Cursor> = Vec::new();
        unsafe { clang_Type_visitFields(self.0, visit, (&raw mut found).cast()) };
        found
            .into_iter()
            .map(|field| (field, unsafe { clang_Cursor_getOffsetOfField(field.raw()) } as u64 / 8))
            .collect()
    }

    /// The arithmetic type, if it is one that regions have.
    pub fn number(self) -> Option<Type> {
        let integer = |signed| Some(Type::Int { bits: u8::try_from(self.bytes()? * 8).ok()?, signed });
        let ty = match self.kind() {
            CXType_Bool => Type::Bool,
            CXType_Char_U | CXType_UChar | CXType_UShort | CXType_UInt | CXType_ULong | CXType_ULongLong => {
                integer(false)?
            }
            CXType_Char_S | CXType_SChar | CXType_Short | CXType_Int | CXType_Long | CXType_LongLong => integer(true)?,
            CXType_Enum => CType::new(unsafe { clang_getEnumDeclIntegerType(self.declaration().raw()) }).number()?,
            CXType_Float => Type::Real(Precision::Single),
            CXType_Double => Type::Real(Precision::Double),
            CXType_LongDouble => Type::Real(Precision::Extended),
            CXType_Complex => match CType::new(unsafe { clang_getElementType(self.0) }).number()? {
                Type::Real(precision) => Type::Complex(precision),
                _ => return None,
            },
            _ => return None,
        };
        (self.bytes() == Some(ty.bytes() as u64)).then_some(ty)
    }
}
