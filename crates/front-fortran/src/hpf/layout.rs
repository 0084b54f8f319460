//! From an array's name to its layout, through any chain of alignments.
//!
//! Sizes and offsets stay Fortran text, which gfortran evaluates where the layout is recorded.

use crate::scope::is_intrinsic;
use crate::source::is_name_byte;
use crate::syntax::File;
use crate::tree::{ScopeId, Term};
use region::{Format, Remark, Span};
use std::collections::{BTreeMap, BTreeSet};

/// HPF's functions for the size of the machine. A figure that depends on them is left to the runtime.
pub const INQUIRIES: [&str; 2] = ["number_of_processors", "processors_shape"];
/// The longest chain of alignments.
const LONGEST: usize = 16;

#[derive(Clone, Debug)]
pub enum Rule {
    Inherit,
    /// `None` is `*`.
    Distribute {
        cuts: Vec<Option<Cut>>,
        onto: Option<String>,
    },
    Align {
        sources: Option<Vec<String>>,
        target: String,
        subscripts: Option<Vec<String>>,
    },
}

/// How one dimension is cut. Each field is an expression; a size or a number of ranks of zero is the runtime's choice.
#[derive(Clone, Debug)]
pub struct Cut {
    pub is_cyclic: bool,
    pub size: String,
    pub ranks: String,
    /// The subscripts that lie at the two ends of the template.
    pub ends: [String; 2],
}

#[derive(Clone, Debug)]
pub struct Layout {
    /// One for each dimension, or none if the layout is inherited.
    pub cuts: Vec<Option<Cut>>,
    /// Of the array's own directive.
    pub span: Span,
}

/// A scope, and a name that it declares.
type Key = (ScopeId, String);

#[derive(Default)]
pub struct Directives {
    /// The scopes that have a directive.
    pub scopes: BTreeSet<ScopeId>,
    pub remarks: Vec<Remark>,
    /// The bounds of templates and of arrangements of processors, as they are written.
    pub(super) shapes: BTreeMap<Key, Vec<String>>,
    /// What the directives of a scope say of an array or a template, and where.
    pub(super) rules: BTreeMap<Key, (Rule, Span)>,
}

impl Cut {
    pub fn new(is_cyclic: bool, size: Option<&str>) -> Cut {
        Cut { is_cyclic, size: size.unwrap_or("0").into(), ranks: "0".into(), ends: Default::default() }
    }
}

impl Layout {
    /// In the order of a region's dimensions. `None` if it is inherited.
    pub fn formats(&self) -> Option<Vec<Format>> {
        let format = |cut: &Option<Cut>| match cut {
            None => Format::Whole,
            Some(cut) if cut.is_cyclic => Format::Cyclic(cut.size.parse().ok().map(|size: i64| size.max(1))),
            Some(_) => Format::Block,
        };
        (!self.cuts.is_empty()).then(|| self.cuts.iter().rev().map(format).collect())
    }
}

/// The names in an expression, except those of components and keywords.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| !is_name_byte(c as u8) && c != '%' && c != '=');
    let words = words.filter_map(|word| word.rsplit('=').next()?.split('%').next());
    words.filter(|word| word.starts_with(|c: char| c.is_ascii_alphabetic()))
}

/// What `subscript` adds to `index`, if it does nothing else to it.
fn offset(subscript: &str, index: &str) -> Option<String> {
    let (mut depth, mut terms) = (0, vec![String::new()]);
    for c in subscript.chars() {
        depth += i32::from(c == '(') - i32::from(c == ')');
        terms.extend((depth == 0 && "+-".contains(c)).then(String::new));
        terms.last_mut()?.push(c);
    }
    terms.remove(terms.iter().position(|term| term.trim_start_matches('+') == index)?);
    let rest = terms.concat();
    names(&rest)
        .all(|name| name != index)
        .then(|| format!("0{}{rest}", if rest.starts_with(['+', '-']) || rest.is_empty() { "" } else { "+" }))
}

/// Where a layout is spelled, and the scope of the directive that is being followed.
#[derive(Clone, Copy)]
struct Viewpoint<'v> {
    file: &'v File<'v>,
    site: ScopeId,
    scope: ScopeId,
}

impl Viewpoint<'_> {
    /// `text`, if its names mean the same at the site.
    fn spell(&self, text: &str) -> Result<String, String> {
        for name in names(text) {
            let [here, there] = [self.scope, self.site].map(|scope| self.file.scopes.find(scope, name).ok());
            let is_same = here.zip(there).is_some_and(|(found, there)| match found.symbol.is("undeclared") {
                true => there.symbol.is("undeclared") && is_intrinsic(name),
                false => found.symbol.identity == there.symbol.identity,
            });
            if !is_same {
                return Err(format!("`{name}` has no value where the layout is needed"));
            }
        }
        Ok(text.into())
    }

    fn or_free(&self, text: &str) -> String {
        self.spell(text).unwrap_or_else(|_| "0".into())
    }
}

/// The two ends of `first:last` or of `last`.
fn ends(bounds: &str) -> [&str; 2] {
    bounds.split_once(':').unwrap_or(("1", bounds)).into()
}

impl Directives {
    /// The scopes whose directives `scope` can see: its own, its hosts', and those of this file's modules that they
    /// use.
    fn visible(file: &File, scope: ScopeId) -> Vec<ScopeId> {
        let (mut all, mut next): (Vec<_>, _) = (file.scopes.chain(scope).collect(), 0);
        while let Some(&id) = all.get(next) {
            for used in &file.scopes[id].uses {
                all.extend((!all.contains(&used.module)).then_some(used.module));
            }
            next += 1;
        }
        all
    }

    /// The scope and the bounds of a template or an arrangement.
    pub(super) fn shape(&self, file: &File, scope: ScopeId, name: &str) -> Option<(ScopeId, &Vec<String>)> {
        Directives::visible(file, scope).into_iter().find_map(|id| Some((id, self.shapes.get(&(id, name.into()))?)))
    }

    /// Whether a directive of `scope` gives one of its arrays a layout of its own.
    pub fn prescribes(&self, scope: ScopeId) -> bool {
        self.rules.iter().any(|(key, (rule, _))| key.0 == scope && !matches!(rule, Rule::Inherit))
    }

    /// The layout of the array that `site` calls `name`.
    pub fn layout(&self, file: &File, site: ScopeId, name: &str) -> Option<Layout> {
        let found = file.scopes.find(site, name).ok()?;
        let key = (found.scope, found.symbol.name);
        let cuts = self.cuts(Viewpoint { file, site, scope: site }, name, 0).ok()?;
        Some(Layout { cuts, span: self.rules.get(&key)?.1 })
    }

    /// A remark for each directive that leads to no layout.
    pub(super) fn unresolved(&self, file: &File) -> Vec<Remark> {
        let remark = |((scope, name), (_, span)): (&Key, &(Rule, Span))| {
            let why = self.cuts(Viewpoint { file, site: *scope, scope: *scope }, name, 0).err()?;
            Some(Remark::missed(*span, format!("the HPF layout of `{name}` is ignored: {why}")))
        };
        self.rules.iter().filter_map(remark).collect()
    }

    /// The scope that declares an array or a template, its name there, and the ends of its dimensions.
    fn declaration(&self, from: Viewpoint, name: &str) -> Result<(Key, Vec<[String; 2]>), String> {
        if let Some((scope, bounds)) = self.shape(from.file, from.scope, name) {
            let spell = |end| Viewpoint { scope, ..from }.spell(end);
            let both = |bounds| Ok([spell(ends(bounds)[0])?, spell(ends(bounds)[1])?]);
            return Ok(((scope, name.into()), bounds.iter().map(|each| both(each)).collect::<Result<_, String>>()?));
        }
        let found = from.file.scopes.find(from.scope, name)?;
        if found.symbol.shape.is_empty() || found.symbol.shape.iter().any(|bounds| bounds.last == Some(Term::Star)) {
            return Err(format!("the shape of `{name}` is not known"));
        }
        let name = from.spell(name)?;
        let both = |d| ["lbound", "ubound"].map(|end| format!("{end}({name}, {d})"));
        Ok(((found.scope, found.symbol.name), (1..=found.symbol.shape.len()).map(both).collect()))
    }

    fn cuts(&self, from: Viewpoint, name: &str, depth: usize) -> Result<Vec<Option<Cut>>, String> {
        let (key, bounds) = self.declaration(from, name)?;
        let viewpoint = Viewpoint { scope: key.0, ..from };
        match self.rules.get(&key).ok_or_else(|| format!("no directive of this file distributes `{name}`"))? {
            _ if depth > LONGEST => Err("its alignments lead in a circle".into()),
            (Rule::Inherit, _) => Ok(Vec::new()),
            (Rule::Distribute { cuts, onto }, _) => {
                let arrangement = onto.as_ref().and_then(|onto| self.shape(from.file, viewpoint.scope, onto));
                let mut ranks = arrangement.into_iter().flat_map(|(scope, shape)| {
                    let count = |[first, last]: [&str; 2]| format!("({last}) - ({first}) + 1");
                    shape.iter().map(move |bounds| Viewpoint { scope, ..from }.or_free(&count(ends(bounds))))
                });
                let place = |(cut, ends): (&Option<Cut>, [String; 2])| {
                    let cut = cut.as_ref()?;
                    Some(Cut {
                        size: viewpoint.or_free(&cut.size),
                        ranks: ranks.next().unwrap_or("0".into()),
                        ends,
                        ..*cut
                    })
                };
                Ok(cuts.iter().zip(bounds).map(place).collect())
            }
            (Rule::Align { sources, target, subscripts }, _) => {
                // Its ends would be asked of an array that may not exist yet.
                let comes_and_goes = |found: crate::scope::Found| found.symbol.is("allocatable pointer optional");
                let is_unsafe = from.file.scopes.find(viewpoint.scope, target).is_ok_and(comes_and_goes);
                let (theirs, their_bounds) =
                    (self.cuts(viewpoint, target, depth + 1)?, self.declaration(viewpoint, target)?.1);
                let colons = |count| vec![String::from(":"); count];
                let sources = sources.clone().unwrap_or(colons(bounds.len()));
                let subscripts = subscripts.clone().unwrap_or(colons(their_bounds.len()));
                let mut triplets = (0..).zip(&subscripts).filter(|(_, subscript)| subscript.contains(':'));
                let mut cuts = Vec::new();
                for (source, own_ends) in sources.iter().zip(&bounds).filter(|_| !theirs.is_empty()) {
                    let mut indexed = (0..).zip(&subscripts).filter(|pair| names(pair.1).any(|name| name == source));
                    let found = if source == ":" { triplets.next() } else { indexed.next() };
                    let Some((k, subscript, Some(cut))) =
                        found.map(|(k, text)| (k, text, theirs.get(k).cloned().flatten()))
                    else {
                        cuts.push(None);
                        continue;
                    };
                    let added = match subscript.split(':').collect::<Vec<_>>()[..] {
                        ["", _] | ["", _, "1"] => Some(format!("({}) - {}", their_bounds[k][0], own_ends[0])),
                        [first, _] | [first, _, "1"] => {
                            Some(format!("({}) - {}", viewpoint.spell(first)?, own_ends[0]))
                        }
                        [_] => offset(subscript, source).map(|added| viewpoint.spell(&added)).transpose()?,
                        _ => None,
                    };
                    let added = added.ok_or_else(|| format!("`{subscript}` has another stride than 1"))?;
                    let ends = cut.ends.each_ref().map(|end| format!("({end}) - ({added})"));
                    cuts.push(Some(Cut { ends: if is_unsafe { own_ends.clone() } else { ends }, ..cut }));
                }
                Ok(cuts)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::offset;

    #[test]
    fn an_offset_is_what_is_left_without_the_index() {
        assert_eq!(offset("i", "i").as_deref(), Some("0"));
        assert_eq!(offset("n/2+i-(k+1)", "i").as_deref(), Some("0+n/2-(k+1)"));
        assert_eq!(["2*i", "n-i", "i+i", "(i+1)/2"].map(|subscript| offset(subscript, "i")), [const { None }; 4]);
    }
}
