//! ASCII text whose characters remember where they came from.

use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub struct Text {
    pub string: String,
    /// For each character, its offset in the view.
    origins: Vec<usize>,
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

impl Text {
    pub fn push(&mut self, byte: u8, origin: usize) {
        self.string.push(if byte.is_ascii_graphic() || byte == b' ' { byte.into() } else { '?' });
        self.origins.push(origin);
    }

    pub fn len(&self) -> usize {
        self.string.len()
    }

    pub fn is_empty(&self) -> bool {
        self.string.is_empty()
    }

    /// Puts `new` in the place of `range`.
    pub fn replace(&mut self, range: Range<usize>, new: &str) {
        let origin = self.origins.get(range.start).or(self.origins.last()).copied().unwrap_or(0);
        self.string.replace_range(range.clone(), new);
        self.origins.splice(range, std::iter::repeat_n(origin, new.len()));
    }

    pub fn insert(&mut self, at: usize, new: &str) {
        self.replace(at..at, new);
    }

    /// The bytes of the view that `range` came from.
    pub fn origin(&self, range: Range<usize>) -> Range<usize> {
        let at = |k: usize| self.origins.get(k).or(self.origins.last()).copied().unwrap_or(0);
        at(range.start)..at(range.end.saturating_sub(1)) + 1
    }

    /// The first position from `at` on that holds no blank.
    pub fn skip_blanks(&self, at: usize) -> usize {
        self.skip(at, |byte| byte == b' ')
    }

    pub fn skip(&self, at: usize, test: impl Fn(u8) -> bool) -> usize {
        at + self.string.bytes().skip(at).take_while(|&byte| test(byte)).count()
    }

    /// The position after `words`, if they stand at `at`. Blanks do not count on either side.
    pub fn after(&self, mut at: usize, words: &str) -> Option<usize> {
        for byte in words.bytes().filter(|&byte| byte != b' ') {
            at = self.skip_blanks(at);
            (self.string.as_bytes().get(at) == Some(&byte)).then_some(())?;
            at += 1;
        }
        Some(at)
    }

    /// The position after the name at `at`.
    pub fn after_name(&self, at: usize) -> Option<usize> {
        let at = self.skip_blanks(at);
        self.string.as_bytes().get(at)?.is_ascii_alphabetic().then(|| self.skip(at, is_name_byte))
    }

    /// The position after the brackets that open at `at`.
    pub fn after_group(&self, at: usize) -> Option<usize> {
        let (at, mut depth) = (self.after(at, "(").or(self.after(at, "["))?, 1);
        let length = self.string.bytes().skip(at).position(|byte| {
            depth += i32::from(b"([".contains(&byte)) - i32::from(b")]".contains(&byte));
            depth == 0
        })?;
        Some(at + length + 1)
    }

    /// The positions of `wanted` in `range`, outside all brackets.
    pub fn outermost(&self, range: Range<usize>, wanted: u8) -> Vec<usize> {
        let mut depth = 0;
        let is_wanted = |&k: &usize| {
            let byte = self.string.as_bytes()[k];
            depth += i32::from(b"([".contains(&byte)) - i32::from(b")]".contains(&byte));
            depth == 0 && byte == wanted
        };
        range.filter(is_wanted).collect()
    }

    pub fn ends_at(&self, at: usize) -> bool {
        self.skip_blanks(at) == self.len()
    }

    /// Every word that might be a name, except those of components.
    pub fn names(&self) -> Vec<String> {
        let (mut names, mut at) = (Vec::new(), 0);
        while at < self.len() {
            let end = self.skip(at, is_name_byte);
            if self.string.as_bytes()[at].is_ascii_alphabetic() && !self.string[..at].trim_end().ends_with('%') {
                names.push(self.string[at..end].to_owned());
            }
            at = end.max(at + 1);
        }
        names
    }
}
