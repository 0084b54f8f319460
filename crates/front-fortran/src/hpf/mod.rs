//! The directives of High Performance Fortran: their syntax, and whether they fit the declarations.
//!
//! A procedure that has one is a region. They change no result: the dependences that `INDEPENDENT` denies are still
//! computed, and a `REDUCTION` of reals keeps its order.

mod layout;
mod record;

pub use layout::{Directives, Layout};
pub use record::{Handover, handovers};

use crate::Error;
use crate::scope::{Role, ScopeKind, is_intrinsic};
use crate::source::{Directive, Sentinel, Text, is_name_byte};
use crate::syntax::File;
use crate::tree::ScopeId;
use layout::{Cut, Rule};
use region::{Remark, Span};

/// Directives of the language and its extensions that mean nothing to Stayput.
const IGNORED: [&str; 14] = [
    "realign",
    "redistribute",
    "dynamic",
    "no sequence",
    "sequence",
    "shadow",
    "range",
    "end on",
    "on",
    "resident",
    "end resident",
    "task_region",
    "end task_region",
    "pure",
];
const ATTRIBUTES: [&str; 6] = ["processors", "template", "distribute", "align", "inherit", "dimension"];

const NO_FORMATS: &str = "distribute without formats";

type Checked<T> = Result<T, String>;

/// One directive without its blanks.
struct Reader<'r> {
    file: &'r File<'r>,
    all: &'r mut Directives,
    span: Span,
    scope: ScopeId,
    text: Text,
    at: usize,
}

/// What a `DISTRIBUTE` or an `ALIGN` says, apart from the arrays that it says it of.
#[derive(Default)]
struct Mapping {
    /// The rank that those must have.
    rank: Option<usize>,
    needs_dummy: bool,
    rule: Option<Rule>,
}

pub fn read(file: &File) -> Result<Directives, Error> {
    let mut all = Directives::default();
    let mut directives: Vec<&Directive> =
        file.source.directives.iter().filter(|each| each.sentinel == Sentinel::Hpf).collect();
    // A template may be declared after its use.
    directives.sort_by_key(|directive| !["template", "processors"].iter().any(|word| directive.text.contains(word)));
    for directive in directives {
        let row = file.row_of(directive.before);
        if file.repeats.iter().any(|rows| rows.start < row && row < rows.end) {
            continue;
        }
        let mut text = Text::default();
        directive.text.bytes().filter(|byte| !byte.is_ascii_whitespace()).for_each(|byte| text.push(byte, 0));
        let ignored = |what: &str| {
            Remark::missed(directive.span, format!("the HPF directive {} is ignored", what.to_uppercase()))
        };
        let Some(scope) = file.scopes.around(row) else {
            return Err(Error::at(directive.span, "this HPF directive is outside every program unit"));
        };
        if let Some(word) = IGNORED.iter().find(|word| text.after(0, word).is_some()) {
            all.remarks.push(ignored(word));
            continue;
        }
        if file.scopes[scope].kind == ScopeKind::Type {
            all.remarks.push(Remark::missed(directive.span, "an HPF directive within a derived type is ignored"));
            continue;
        }
        let mut reader = Reader { file, all: &mut all, span: directive.span, scope, text, at: 0 };
        match reader.directive(row) {
            Ok(None) => _ = all.scopes.insert(file.scopes.procedure(scope)),
            Ok(Some(unsupported)) => {
                let first = directive.text.split(|c: char| !c.is_ascii_alphabetic()).next().unwrap_or_default();
                all.remarks.push(ignored(if directive.text.contains(&unsupported) || unsupported.contains(' ') {
                    &unsupported
                } else {
                    first
                }));
            }
            Err(why) => return Err(Error::at(directive.span, &format!("in this HPF directive, {why}"))),
        }
    }
    all.remarks.extend(all.unresolved(file));
    all.remarks.sort_by_key(|remark| remark.span.start);
    Ok(all)
}

/// Whether each operator of an integer expression has its operands.
fn require_operands(text: &str) -> Checked<()> {
    let framed = format!("({})", text.replace("**", "*"));
    let is_wrong = |pair: &[u8]| match (pair[0], pair[1]) {
        (b'(' | b',' | b'=', b'*' | b'/' | b',') | (b',' | b'=', b')') => true,
        (b'+' | b'-' | b'*' | b'/', next) => b"+-*/,)".contains(&next),
        (b')', next) => !b"+-*/,)%".contains(&next),
        (_, next) => !is_name_byte(next) && !b"+-*/,()%=".contains(&next),
    };
    match text.is_empty() || framed.as_bytes().windows(2).any(is_wrong) {
        true => Err(format!("`{text}` is no integer expression")),
        false => Ok(()),
    }
}

impl Reader<'_> {
    fn take(&mut self, words: &str) -> bool {
        self.text.after(self.at, words).map(|end| self.at = end).is_some()
    }

    fn expected<T>(&self, what: &str) -> Checked<T> {
        match &self.text.string[self.at..] {
            "" => Err(format!("{what} is missing at the end")),
            rest => Err(format!("{what} must come before `{rest}`")),
        }
    }

    /// A name, which ends before `keyword` if it holds that, since blanks are gone.
    fn name(&mut self, keyword: &str) -> Checked<String> {
        let Some(end) = self.text.after_name(self.at) else { return self.expected("a name") };
        let word = &self.text.string[self.at..end];
        let name = word
            .rfind(keyword)
            .filter(|at| *at > 0 && self.rank(word).is_err())
            .map_or(word, |at| &word[..at])
            .to_owned();
        self.at += name.len();
        Ok(name)
    }

    /// The items in parentheses, if those come next.
    fn list(&mut self) -> Checked<Option<Vec<String>>> {
        if self.text.after(self.at, "(").is_none() {
            return Ok(None);
        }
        let end = self.text.after_group(self.at).ok_or("a parenthesis is not closed")?;
        let cuts = [vec![self.at], self.text.outermost(self.at + 1..end - 1, b','), vec![end - 1]].concat();
        let items: Vec<String> = cuts.windows(2).map(|pair| self.text.string[pair[0] + 1..pair[1]].into()).collect();
        self.at = end;
        if items.iter().any(String::is_empty) { Err("a list has an empty item".into()) } else { Ok(Some(items)) }
    }

    /// The bounds of a template or an arrangement, if they come next.
    fn bounds(&mut self) -> Checked<Option<Vec<String>>> {
        let bounds = self.list()?;
        bounds.iter().flatten().flat_map(|pair| pair.split(':')).try_for_each(|bound| self.expression(bound))?;
        Ok(bounds)
    }

    fn expression(&self, text: &str) -> Checked<()> {
        require_operands(text)?;
        let is_function = |name: &&str| is_intrinsic(name) || layout::INQUIRIES.contains(name);
        layout::names(text).filter(|name| !is_function(name)).try_for_each(|name| self.rank(name).map(drop))
    }

    /// The rank of an array, a template or an arrangement. `None` if its declaration could not be read.
    fn rank(&self, name: &str) -> Checked<Option<usize>> {
        if let Some((_, shape)) = self.all.shape(self.file, self.scope, name) {
            return Ok(Some(shape.len()));
        }
        let has_modules = self.file.scopes.chain(self.scope).any(|id| !self.file.scopes[id].uses.is_empty());
        match self.file.scopes.find(self.scope, name) {
            // No module file lists templates.
            Ok(found) if found.symbol.is("undeclared") && has_modules => Ok(None),
            Ok(found) if found.symbol.is("undeclared") && !self.file.scopes[found.scope].mentioned.contains(name) => {
                Err(format!("`{name}` is not declared"))
            }
            Ok(found) if matches!(found.symbol.role, Role::Variable) && !found.symbol.is("undeclared") => {
                Ok(Some(found.symbol.shape.len()))
            }
            _ => Ok(None),
        }
    }

    fn require_rank(&self, name: &str, wanted: Option<usize>) -> Checked<()> {
        match self.rank(name)?.zip(wanted) {
            Some((rank, wanted)) if rank != wanted => Err(format!("`{name}` has rank {rank}, and not {wanted}")),
            _ => Ok(()),
        }
    }

    /// Checks the directive before `row`. The result is what it has that is not supported.
    fn directive(&mut self, row: usize) -> Checked<Option<String>> {
        if self.take("independent") {
            return self.independent(row).map(|()| None);
        }
        let is_combined = self.text.string.contains("::") && self.text.outermost(0..self.text.len(), b':').len() == 2;
        let (mut mapping, mut words, mut names, mut bounds) = (Mapping::default(), Vec::new(), Vec::new(), None);
        loop {
            let Some(word) = ATTRIBUTES.into_iter().find(|word| self.take(word)) else {
                let word = &self.text.string[self.at..self.text.skip(self.at, |byte| byte.is_ascii_alphabetic())];
                return if word.is_empty() { self.expected("the name of a directive") } else { Ok(Some(word.into())) };
            };
            if !is_combined && matches!(word, "distribute" | "align") {
                names.push((self.name(if word == "align" { "with" } else { "onto" })?, None));
            }
            match word {
                "distribute" if let Some(format) = self.distribute(&mut mapping)? => return Ok(Some(format)),
                "align" => self.align(&mut mapping)?,
                "inherit" => {
                    mapping.needs_dummy = true;
                    mapping.rule.get_or_insert(Rule::Inherit);
                }
                "dimension" => {
                    bounds = self.bounds()?;
                    mapping.rank = bounds.as_ref().map(Vec::len);
                }
                _ => {}
            }
            words.push(word);
            if !(is_combined && self.take(",")) {
                break;
            }
        }
        if is_combined && !self.take("::") {
            return self.expected("`::`");
        }
        while names.is_empty() || (!matches!(words[..], ["distribute" | "align"] if !is_combined) && self.take(",")) {
            names.push((self.name("::")?, self.bounds()?));
        }
        if self.at < self.text.len() {
            return self.expected("the end");
        }
        for (name, stated) in names {
            if words.contains(&"template") || words.contains(&"processors") {
                self.all.shapes.insert((self.scope, name.clone()), stated.or(bounds.clone()).unwrap_or_default());
            }
            self.require_rank(&name, mapping.rank)?;
            if mapping.needs_dummy
                && self.file.scopes.find(self.scope, &name).is_ok_and(|found| !found.symbol.is("dummy"))
            {
                return Err(format!("`{name}` inherits its layout, but is no dummy argument"));
            }
            let key = (self.scope, name);
            match (&mapping.rule, self.all.rules.get(&key)) {
                (None, _) | (Some(Rule::Inherit), Some(_)) => {}
                (Some(rule), None | Some((Rule::Inherit, _))) => {
                    _ = self.all.rules.insert(key, (rule.clone(), self.span))
                }
                (_, Some((_, first))) => return Err(format!("`{}` has a layout from line {}", key.1, first.line)),
            }
        }
        Ok(None)
    }

    /// `[*] (formats) [ONTO [*] processors]`. The result is a format that is not supported.
    fn distribute(&mut self, mapping: &mut Mapping) -> Checked<Option<String>> {
        let (start, is_described) = (self.at, self.take("*"));
        let formats = self.list()?;
        let mut cuts = Vec::new();
        for format in formats.iter().flatten() {
            let (word, size) =
                format.split_once('(').map_or((&**format, None), |(word, size)| (word, size.strip_suffix(')')));
            match (word, size) {
                ("gen_block" | "indirect", Some(_)) => return Ok(Some(format!("distribute with {word}"))),
                ("block" | "cyclic", Some(size)) if size.is_empty() || size.parse().is_ok_and(|size: i64| size < 1) => {
                    return Err(format!("the size in `{format}` must be positive"));
                }
                ("block" | "cyclic", Some(size)) => self.expression(size)?,
                ("block" | "cyclic" | "*", None) if word == format => {}
                _ => return Err(format!("`{format}` is none of BLOCK, CYCLIC and `*`")),
            }
            cuts.push((word != "*").then(|| Cut::new(word == "cyclic", size)));
        }
        (mapping.rank, mapping.needs_dummy) = (formats.as_ref().map(Vec::len).or(mapping.rank), is_described);
        let mut onto = None;
        if self.take("onto") && (!self.take("*") || self.text.after_name(self.at).is_some()) {
            let processors = self.name("::")?;
            let is_section = self.list()?.is_some();
            let spread = formats.as_ref().map(|formats| formats.iter().filter(|format| *format != "*").count());
            self.require_rank(&processors, spread.filter(|_| !is_section))?;
            onto = Some(processors).filter(|_| !is_section);
        }
        mapping.rule = match formats {
            Some(_) => Some(Rule::Distribute { cuts, onto }),
            None if is_described => Some(Rule::Inherit),
            None => {
                return if self.at == start { self.expected("a list of formats") } else { Ok(Some(NO_FORMATS.into())) };
            }
        };
        Ok(None)
    }

    /// `[(sources)] WITH [*] target [(subscripts)]`.
    fn align(&mut self, mapping: &mut Mapping) -> Checked<()> {
        let sources = self.list()?;
        let is_source = |item: &String| {
            item == ":" || item == "*" || item.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
        };
        if let Some(item) =
            sources.iter().flatten().find(|item| !is_source(item) || item.starts_with(|c: char| c.is_ascii_digit()))
        {
            return Err(format!("`{item}` is none of a name, `:` and `*`"));
        }
        if !self.take("with") {
            return self.expected("WITH");
        }
        mapping.needs_dummy |= self.take("*");
        mapping.rank = sources.as_ref().map(Vec::len).or(mapping.rank);
        let target = self.name("::")?;
        let subscripts = self.list()?;
        self.require_rank(&target, subscripts.as_ref().map(Vec::len))?;
        let parts = subscripts.iter().flatten().flat_map(|subscript| subscript.split(':'));
        parts.filter(|part| !["", "*"].contains(part)).try_for_each(require_operands)?;
        mapping.rule = Some(Rule::Align { sources, target, subscripts });
        Ok(())
    }

    fn independent(&mut self, row: usize) -> Checked<()> {
        while self.take(",") {
            if !self.take("new") && !self.take("reduction") {
                return self.expected("NEW or REDUCTION");
            }
            let Some(names) = self.list()? else { return self.expected("a list of variables") };
            names.iter().try_for_each(|name| self.require_rank(name.rsplit(':').next().unwrap_or_default(), None))?;
        }
        if self.at < self.text.len() {
            return self.expected("a comma");
        }
        let rows = &self.file.rows.rows;
        let mut statement = rows[row..].iter().take_while(|next| next.statement == rows[row].statement);
        let is_loop = |names: &[String]| names.iter().take(2).any(|word| ["do", "forall"].contains(&word.as_str()));
        if statement.any(|next| is_loop(&next.names)) {
            Ok(())
        } else {
            Err("INDEPENDENT must come right before a DO or a FORALL".into())
        }
    }
}
