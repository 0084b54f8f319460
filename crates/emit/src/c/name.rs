//! Identifiers. Generated ones are spelled as they are. The user's keep their spelling too, unless that is taken.

use std::collections::{BTreeMap, BTreeSet};

/// Two names that are equal are spelled alike, and two that differ are not.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Name {
    origin: Origin,
    text: String,
}

/// Of two names with one text, the one with the earlier origin keeps it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    Generated,
    Counter(usize),
    Variable(usize),
}

impl Name {
    /// A counter of the source, within `namesakes` loops whose counters are called the same.
    pub fn counter(text: &str, namesakes: usize) -> Name {
        Name { origin: Origin::Counter(namesakes), text: identifier(text) }
    }

    pub fn variable(text: &str, number: usize) -> Name {
        Name { origin: Origin::Variable(number), text: identifier(text) }
    }

    /// For something that belongs to this name, such as `u_stride0` for `u`.
    pub fn suffixed(&self, suffix: &str) -> Name {
        Name { origin: self.origin, text: format!("{}_{suffix}", self.text) }
    }
}

impl From<String> for Name {
    fn from(text: String) -> Name {
        Name { origin: Origin::Generated, text }
    }
}

impl From<&str> for Name {
    fn from(text: &str) -> Name {
        text.to_owned().into()
    }
}

impl From<&String> for Name {
    fn from(text: &String) -> Name {
        text.clone().into()
    }
}

impl From<&Name> for Name {
    fn from(name: &Name) -> Name {
        name.clone()
    }
}

/// The first words of any text, as an identifier that begins with a letter.
pub(crate) fn identifier(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name = Vec::from_iter(words.take(5)).join("_");
    name.truncate(40);
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) { name } else { format!("v{name}") }
}

const KEYWORDS: &str = "alignas alignof asm auto bool break case char const constexpr continue default do double else \
    enum extern false float for goto if inline int long nullptr register restrict return short signed sizeof static \
    static_assert struct switch thread_local true typedef typeof typeof_unqual union unsigned void volatile while";
/// What the macros in `runtime/include` mention or declare around their arguments, unless it begins with `sp_`.
const IN_MACROS: &str = "double_errors float_errors fma fmaf irregular lane lanes sqrt sqrtf v_mask";
/// Macros of compilers and system headers that look like variables, and the beginnings of such.
const MACROS: &str = "HZ I L_ctermid L_cuserid L_tmpnam P_tmpdir complex errno h_errno i386 imaginary linux \
    math_errhandling noreturn stderr stdin stdout unix";
const PREFIXES: &str =
    "M_1_ M_2_ M_E M_L M_PI M_SQRT PRI SCN ompi_ sa_ sched_ si_ sigcontext_ sigev_ sp_ st_ stayput_ uc_";

/// Whether a variable of this name might meet a keyword, a macro, or a name within a macro.
fn is_reserved(text: &str) -> bool {
    let is_in_capitals = text.len() > 2 && !text.contains(|c: char| c.is_ascii_lowercase());
    let has_library_prefix =
        text.starts_with(|c: char| c.is_ascii_uppercase()) && text.find('_').is_some_and(|at| at > 1);
    [KEYWORDS, IN_MACROS, MACROS].iter().any(|words| words.split(' ').any(|word| word == text))
        || PREFIXES.split(' ').any(|prefix| text.starts_with(prefix))
        || is_in_capitals
        || has_library_prefix
}

/// The final text of each name in a file.
pub(super) struct Spelling(BTreeMap<Name, String>);

impl Spelling {
    /// `aliases` are generated names that stand for something of the user's, and what to call those.
    pub fn new(names: &BTreeSet<&Name>, aliases: &[(Name, String)]) -> Spelling {
        let (generated, users): (Vec<&Name>, _) = names.iter().partition(|name| name.origin == Origin::Generated);
        let fixed = generated.into_iter().filter(|name| aliases.iter().all(|alias| alias.0 != **name));
        let mut taken = BTreeSet::from_iter(fixed.map(|name| name.text.clone()));
        let wishes =
            aliases.iter().map(|(name, wish)| (name, wish)).chain(users.iter().map(|name| (*name, &name.text)));
        let spell = |(name, wish): (&Name, &String)| {
            let plain = (!is_reserved(wish)).then(|| wish.clone());
            let mut texts = plain.into_iter().chain([format!("{wish}_")]).chain((2..).map(|k| format!("{wish}_{k}_")));
            (name.clone(), texts.find(|text| taken.insert(text.clone())).expect("there is no last number"))
        };
        Spelling(wishes.map(spell).collect())
    }

    pub fn of<'s>(&'s self, name: &'s Name) -> &'s str {
        self.0.get(name).unwrap_or(&name.text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::Command;

    #[test]
    fn the_users_names_give_way_only_where_they_must() {
        let variables = ["u", "last", "int", "n", "u", "p->x", "I", "A"].iter().enumerate();
        let mut names = vec![Name::from("last"), Name::from("p0"), Name::counter("u", 0)];
        names.extend(variables.map(|(k, text)| Name::variable(text, k)));
        let spelling = Spelling::new(&names.iter().collect(), &[("p0".into(), "n".into())]);
        let texts = Vec::from_iter(names.iter().map(|name| spelling.of(name)));
        assert_eq!(texts.join(" "), "last n u u_ last_ int_ n_ u_2_ p_x I_ A");
    }

    #[test]
    fn no_macro_of_the_headers_can_be_a_variables_name() {
        let folder = tempfile::tempdir().unwrap();
        let text = crate::kernel_runtime(true) + &crate::unit(&[]) + "#include <complex.h>\n";
        std::fs::write(folder.path().join("all.c"), text).unwrap();
        let words = ["-D_GNU_SOURCE", "-fopenmp", "-dM", "-E", "all.c"];
        let listed = Command::new("mpicc").args(words).current_dir(&folder).output().unwrap().stdout;
        let listed = String::from_utf8(listed).unwrap();
        let macros = Vec::from_iter(listed.lines().filter_map(|line| line.split(' ').nth(1)));
        assert!(macros.contains(&"EDOM"));
        let free = macros.into_iter().filter(|name| identifier(name) == *name && !is_reserved(name));
        assert_eq!(Vec::from_iter(free), [""; 0]);
    }
}
