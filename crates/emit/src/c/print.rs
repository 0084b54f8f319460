//! The tree as text. Parentheses stand where C needs them, and where compilers would suggest them.

use super::expr::{Expr, gt};
use super::layout::{INDENT, Layout, WIDTH};
use super::name::{Name, Spelling};
use super::stmt::{Block, File, Function, Head, Item, Pointer, Pragma, Stmt, Variable};
use super::tidy::tidy;
use region::BinaryOp;
use std::collections::BTreeSet;
use std::fmt;

/// How tightly an operator binds.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Assignment,
    Selection,
    Logical,
    Bitwise,
    Comparison,
    Sum,
    Product,
    Prefix,
    Postfix,
}

/// Its own level, and the least that its right operand may have without parentheses.
fn levels(op: BinaryOp) -> (Level, Level) {
    use BinaryOp::*;
    match op {
        Mul | Div | Rem => (Level::Product, Level::Prefix),
        Add | Sub => (Level::Sum, Level::Product),
        Lt | Le | Gt | Ge | Eq | Ne => (Level::Comparison, Level::Sum),
        Shl | Shr | BitAnd | BitXor | BitOr => (Level::Bitwise, Level::Prefix),
        And | Or => (Level::Logical, Level::Comparison),
    }
}

fn level(expr: &Expr) -> Level {
    match expr {
        Expr::Assign(..) => Level::Assignment,
        Expr::Select(_) | Expr::Bound(_) => Level::Selection,
        Expr::Binary(op, _) => levels(*op).0,
        Expr::Cast(_, value) if matches!(**value, Expr::List(_)) => Level::Postfix,
        Expr::Int(..0, _) | Expr::Prefix(..) | Expr::Cast(..) => Level::Prefix,
        _ => Level::Postfix,
    }
}

/// Whether `inner` needs no parentheses as the left operand of `outer`, although their levels are the same.
fn continues(inner: BinaryOp, outer: BinaryOp) -> bool {
    match levels(outer).0 {
        Level::Sum | Level::Product => levels(inner).0 == levels(outer).0,
        level => inner == outer && level != Level::Comparison,
    }
}

/// Any text in plain ASCII, with the bytes that are `special` in octal too. It holds no trigraph.
fn escaped(text: &str, special: impl Fn(usize) -> bool) -> String {
    let byte = |(k, byte): (usize, u8)| match byte {
        b' '..=b'~' if !matches!(byte, b'\\' | b'?') && !special(k) => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    text.bytes().enumerate().map(byte).collect()
}

/// In pieces that fit a line. It ends no comment.
fn string_literal(text: &str) -> Layout {
    let characters = Vec::from_iter(text.chars());
    let pieces = characters.chunks(56).map(String::from_iter).chain(text.is_empty().then(String::new));
    let quoted = |piece: String| format!("\"{}\"", escaped(&piece, |k| matches!(piece.as_bytes()[k], b'"' | b'*')));
    Layout::list(pieces.map(|piece| quoted(piece).into()), "")
}

/// Text that neither begins nor ends a comment.
fn comment_text(text: &str) -> String {
    let bytes = text.as_bytes();
    escaped(text, |k| bytes[k] == b'*' && (bytes.get(k + 1) == Some(&b'/') || (k > 0 && bytes[k - 1] == b'/')))
}

struct Printer {
    spelling: Spelling,
    text: String,
    depth: usize,
}

impl fmt::Display for File {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut items = self.items.clone();
        for item in &mut items {
            if let Item::Function(function) = item {
                tidy(&mut function.body);
            }
        }
        let spelling = Spelling::new(&items.iter().flat_map(names).collect(), &self.aliases);
        let mut printer = Printer { spelling, text: String::new(), depth: 0 };
        items.iter().for_each(|item| printer.item(item));
        out.write_str(&printer.text)
    }
}

/// All that it declares or mentions.
fn names(item: &Item) -> BTreeSet<&Name> {
    let (mut names, mut variables) = (BTreeSet::new(), Vec::new());
    match item {
        Item::Comment(_) | Item::Include(_) => {}
        Item::Struct(_, fields) => variables.extend(fields.iter().map(|field| &field.0)),
        Item::Variable(variable) => variables.push(variable),
        Item::Symbol(name, _) => _ = names.insert(name),
        Item::Function(Function { parameters, body, .. }) => {
            names = body.names();
            variables.extend(parameters);
            for stmt in &body.0 {
                stmt.walk(&mut |stmt| match stmt {
                    Stmt::Enum(fields) => names.extend(fields.iter().map(|field| &field.0)),
                    _ => variables.extend(stmt.variables()),
                });
            }
        }
    }
    for variable in variables {
        names.extend(variable.expressions().flat_map(Expr::names).chain([&variable.name]));
    }
    names
}

impl Printer {
    fn name(&self, name: &Name) -> Layout {
        self.spelling.of(name).into()
    }

    fn operand(&self, expr: &Expr, least: Level) -> Layout {
        if level(expr) < least { self.expr(expr).between("(", ")") } else { self.expr(expr) }
    }

    fn expr(&self, expr: &Expr) -> Layout {
        match expr {
            Expr::Int(value, suffix) => format!("{value}{suffix}").into(),
            Expr::String(text) => string_literal(text),
            Expr::Token(text) => text.into(),
            Expr::Name(name) => self.name(name),
            Expr::Increment(name) => self.name(name).between("", "++"),
            Expr::Prefix(op, operand) => {
                let is_signed = matches!(**operand, Expr::Int(..0, _) | Expr::Prefix(..));
                self.operand(operand, if is_signed { Level::Postfix } else { Level::Prefix }).between(*op, "")
            }
            Expr::Binary(op, sides) => self.chain(*op, sides),
            Expr::Assign(op, sides) => {
                let symbol = format!(" {}= ", op.map_or("", BinaryOp::symbol));
                Layout::row([self.expr(&sides[0]), symbol.into(), Layout::list([self.expr(&sides[1])], "")])
            }
            Expr::Select(parts) | Expr::Bound(parts) => {
                let part = |(part, symbol): (&Expr, &str)| self.operand(part, Level::Logical).between(symbol, "");
                Layout::list(parts.iter().zip(["", "? ", ": "]).map(part), "")
            }
            Expr::Call(function, arguments) => {
                let arguments = Layout::list(arguments.iter().map(|argument| self.expr(argument)), ",");
                Layout::row([self.operand(function, Level::Postfix), arguments.between("(", ")")])
            }
            Expr::Index(sides) => {
                Layout::row([self.operand(&sides[0], Level::Postfix), self.expr(&sides[1]).between("[", "]")])
            }
            Expr::Member(record, symbol, field) => {
                Layout::row([self.operand(record, Level::Postfix), (*symbol).into(), self.name(field)])
            }
            Expr::Cast(ty, value) => self.operand(value, Level::Prefix).between(format!("({ty})"), ""),
            Expr::List(items) => {
                let item = |(field, value): &(Option<Name>, Expr)| match field {
                    Some(field) => self.expr(value).between(format!(".{} = ", self.spelling.of(field)), ""),
                    None => self.expr(value),
                };
                Layout::list(items.iter().map(item), ",").between("{", "}")
            }
        }
    }

    /// Operators of one level in a row, as one list.
    fn chain(&self, mut op: BinaryOp, mut sides: &[Expr; 2]) -> Layout {
        let (level, least) = levels(op);
        let mut items = Vec::new();
        loop {
            items.push(self.operand(&sides[1], least).between(format!("{} ", op.symbol()), ""));
            match &sides[0] {
                Expr::Binary(inner, both) if continues(*inner, op) => (op, sides) = (*inner, both),
                _ => break,
            }
        }
        let is_negated = level >= Level::Bitwise && matches!(sides[0], Expr::Prefix("!", _));
        items.push(self.operand(&sides[0], if is_negated { Level::Postfix } else { least }));
        Layout::list(items.into_iter().rev(), "")
    }

    fn declarator(&self, variable: &Variable) -> Layout {
        let pointer = variable.pointer.map_or("", |pointer| match pointer {
            Pointer::Plain => "*",
            Pointer::Const => "*const ",
            Pointer::Restrict => "*restrict ",
        });
        let length =
            |length: &Option<Expr>| Layout::row(length.iter().map(|length| self.expr(length))).between("[", "]");
        let value = variable.value.iter().map(|value| Layout::list([self.expr(value)], "").between(" = ", ""));
        let name = [pointer.into(), self.name(&variable.name)];
        Layout::row(name.into_iter().chain(variable.lengths.iter().map(length)).chain(value))
    }

    fn declaration(&self, variables: &[Variable]) -> Layout {
        let declarators = match variables {
            [] => return "".into(),
            [variable] => self.declarator(variable),
            _ => Layout::list(variables.iter().map(|variable| self.declarator(variable)), ","),
        };
        declarators.between(format!("{} ", variables[0].ty), "")
    }

    fn head(&self, head: &Head) -> Layout {
        match head {
            Head::For { variables, start, test, step } => {
                let start = start.as_ref().map_or_else(|| self.declaration(variables), |start| self.expr(start));
                let parts = [start, self.expr(test)].into_iter().chain(step.iter().map(|step| self.expr(step)));
                Layout::list(parts, ";").between("for (", if step.is_some() { ")" } else { ";)" })
            }
            Head::While(test) => self.expr(test).between("while (", ")"),
            Head::Macro(call) => self.expr(call),
        }
    }

    fn pragma(&mut self, pragma: &Pragma) {
        let line = match pragma {
            Pragma::Simd(None) => "omp simd".into(),
            Pragma::Simd(Some(lanes)) => self.expr(lanes).between("omp simd simdlen(", ")"),
            Pragma::Unroll(count) => format!("GCC unroll {count}").into(),
            Pragma::Parallel(threads) => Layout::row([
                self.expr(threads).between("omp parallel num_threads(", ")"),
                self.expr(&gt(threads, 1)).between(" if (", ")"),
            ]),
        };
        line.between("#pragma ", "").write(&mut self.text, 0);
    }

    fn line(&mut self, line: impl Into<Layout>, end: &str) {
        line.into().between("", end).write(&mut self.text, self.depth);
    }

    fn comment(&mut self, text: &str) {
        let (text, mut line) = (comment_text(text), "/*".to_owned());
        for word in text.split(' ').chain(["*/"]) {
            if self.depth * INDENT + line.len() + 1 + word.len() > WIDTH && line.len() > 2 {
                self.line(std::mem::replace(&mut line, " *".into()), "");
            }
            line = format!("{line} {word}");
        }
        self.line(line, "");
    }

    fn indented(&mut self, block: &Block) {
        self.depth += 1;
        block.0.iter().for_each(|stmt| self.stmt(stmt));
        self.depth -= 1;
    }

    /// One plain statement needs no braces.
    fn headed(&mut self, head: Layout, body: &Block) {
        let is_plain = matches!(body.0[..], [Stmt::Eval(_) | Stmt::Return(_) | Stmt::Break | Stmt::Continue]);
        self.line(head, if is_plain { "" } else { " {" });
        self.indented(body);
        if !is_plain {
            self.line("}", "");
        }
    }

    fn branch(&mut self, keyword: &str, test: &Expr, then: &Block, otherwise: &Block) {
        self.line(self.expr(test).between(keyword, ")"), " {");
        self.indented(then);
        match &otherwise.0[..] {
            [] => {}
            [Stmt::If { test, then, otherwise }] => return self.branch("} else if (", test, then, otherwise),
            _ => {
                self.line("} else {", "");
                self.indented(otherwise);
            }
        }
        self.line("}", "");
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match stmt {
            Stmt::Comment(text) => self.comment(text),
            Stmt::Declare(variables) | Stmt::Constants(variables) => self.line(self.declaration(variables), ";"),
            Stmt::Enum(fields) => {
                let field =
                    |(name, value): &(Name, Expr)| Layout::row([self.name(name), " = ".into(), self.expr(value)]);
                self.line(Layout::list(fields.iter().map(field), ",").between("enum { ", " }"), ";")
            }
            Stmt::Eval(expr) => self.line(self.expr(expr), ";"),
            Stmt::Return(None) => self.line("return", ";"),
            Stmt::Return(Some(value)) => self.line(self.expr(value).between("return ", ""), ";"),
            Stmt::Break => self.line("break", ";"),
            Stmt::Continue => self.line("continue", ";"),
            Stmt::Block(body) => {
                self.line("{", "");
                self.indented(body);
                self.line("}", "");
            }
            Stmt::If { test, then, otherwise } if otherwise.is_empty() => {
                self.headed(self.expr(test).between("if (", ")"), then)
            }
            Stmt::If { test, then, otherwise } => self.branch("if (", test, then, otherwise),
            Stmt::Loop { pragma, head, body } => {
                pragma.iter().for_each(|pragma| self.pragma(pragma));
                self.headed(self.head(head), body);
            }
        }
    }

    fn signature(&self, specifiers: &str, name: &str, parameters: &[Variable]) -> Layout {
        let declared = parameters.iter().map(|parameter| self.declaration(std::slice::from_ref(parameter)));
        let parameters = Layout::list(declared.chain(parameters.is_empty().then(|| "void".into())), ",");
        parameters.between(Layout::list([specifiers.into(), format!("{name}(").into()], ""), ")")
    }

    fn function(&mut self, Function { summary, specifiers, name, parameters, body }: &Function) {
        self.comment(summary);
        self.line(self.signature(specifiers, name, parameters), " {");
        self.indented(body);
        self.line("}\n", "");
    }

    fn item(&mut self, item: &Item) {
        match item {
            Item::Comment(text) => self.comment(text),
            Item::Include(header) => self.line(format!("#include <{header}>\n"), ""),
            Item::Struct(name, fields) => {
                self.line("typedef struct {", "");
                self.depth += 1;
                for (field, comment) in fields {
                    comment.iter().for_each(|comment| self.comment(comment));
                    self.line(self.declaration(std::slice::from_ref(field)), ";");
                }
                self.depth -= 1;
                self.line(format!("}} {name};\n"), "");
            }
            Item::Variable(variable) => self.line(self.declaration(std::slice::from_ref(variable)), ";\n"),
            Item::Symbol(name, symbol) => {
                let declaration = format!("extern char {}[] __asm__(", self.spelling.of(name));
                self.line(string_literal(symbol).between(declaration, ")"), ";")
            }
            Item::Function(function) => self.function(function),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::c::{and, binary, call, cast, eq, fields, name, not, or, prefix, select, string};

    /// The lines between the braces of a function with this body.
    fn printed(body: impl Into<Block>) -> String {
        let mut file = File::default();
        file.define("Test.", "void", "f", Vec::new(), body.into());
        let text = file.to_string();
        Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix("    "))).join("\n")
    }

    #[test]
    fn parentheses_keep_the_shape_of_the_tree() {
        let (a, b, c) = (&name("a"), &name("b"), &name("c"));
        let cases = [
            (a - b + c, "a - b + c"),
            (a + (b + c), "a + (b + c)"),
            (a * (b / c), "a * (b / c)"),
            ((a + b) * c, "(a + b) * c"),
            (a * b + c, "a * b + c"),
            (a - -1, "a - -1"),
            (prefix("-", -1), "-(-1)"),
            (prefix("-", a * b), "-(a * b)"),
            (cast("float", a + b), "(float)(a + b)"),
            (or(and(a, b), c), "(a && b) || c"),
            (eq(eq(a, b), c), "(a == b) == c"),
            (eq(not(a), b & c), "(!a) == (b & c)"),
            (binary(BinaryOp::Shl, a | b, b + c), "(a | b) << (b + c)"),
            (select(select(a, b, c), a, b) + c, "((a ? b : c) ? a : b) + c"),
        ];
        for (expr, text) in cases {
            assert_eq!(printed(expr), format!("{text};"));
        }
    }

    #[test]
    fn text_stays_text() {
        let (text, mut body) = ("a*/b/*c ??/\n\"é\\", Block::new());
        body.comment(text);
        body.eval(string(text));
        let escaped = r"a\052/b/\052c \077\077/\012";
        assert_eq!(printed(body), format!("/* {escaped}\"\\303\\251\\134 */\n\"{escaped}\\042\\303\\251\\134\";"));
    }

    #[test]
    fn a_guard_is_named_once_and_again_after_its_variable_changes() {
        let bound = || Expr::Bound(Box::new([and("n", "m"), 1.into(), 2.into()]));
        let mut body = Block::new();
        body.constants(fields! { unused: bound() });
        body.eval(call!("f", bound(), bound(), and("n", bound())));
        body.assign("n", 0);
        body.eval(bound());
        let expected = "const int exists0 = n && m;\nf(exists0 ? 1 : 2, exists0 ? 1 : 2, n && (n && m ? 1 : 2));\n\
                        n = 0;\nconst int exists1 = n && m;\nexists1 ? 1 : 2;";
        assert_eq!(printed(body), expected);
    }
}
