//! Breaks lines. A line takes as many items of a list as fit on it whole, and an item that is broken stands alone.

pub(super) const WIDTH: usize = 120;
pub(super) const INDENT: usize = 4;
/// Deeper nesting is not shown, so that there is always room.
const DEEPEST: usize = 60;
/// A list begins on a line of its own if it would otherwise begin this far into the line, and be broken.
const FAR_IN: usize = 40;

pub(super) struct Layout {
    /// On one line.
    width: usize,
    kind: Kind,
}

enum Kind {
    Text(String),
    /// Side by side.
    Row(Vec<Layout>),
    /// With a space or a new line between the items.
    List(Vec<Layout>),
}

impl<T: Into<String>> From<T> for Layout {
    fn from(text: T) -> Layout {
        let text = text.into();
        Layout { width: text.len(), kind: Kind::Text(text) }
    }
}

impl Layout {
    pub fn row(parts: impl IntoIterator<Item = Layout>) -> Layout {
        let parts = Vec::from_iter(parts);
        Layout { width: parts.iter().map(|part| part.width).sum(), kind: Kind::Row(parts) }
    }

    /// Each item but the last is followed by `separator`.
    pub fn list(items: impl IntoIterator<Item = Layout>, separator: &str) -> Layout {
        let mut items = Vec::from_iter(items);
        let last = items.pop();
        let items = Vec::from_iter(items.into_iter().map(|item| Layout::row([item, separator.into()])).chain(last));
        let width = items.iter().map(|item| item.width + 1).sum::<usize>().saturating_sub(1);
        Layout { width, kind: Kind::List(items) }
    }

    pub fn between(self, before: impl Into<Layout>, after: &str) -> Layout {
        Layout::row([before.into(), self, after.into()])
    }

    /// Appends it to `text` as whole lines, of which the first is indented by `depth` steps.
    pub fn write(&self, text: &mut String, depth: usize) {
        let mut page = Page { text, column: 0, margin: 0 };
        page.indent(depth * INDENT);
        page.put(self, page.margin + 2 * INDENT, 0);
        text.push('\n');
    }

    /// The width of what comes before the first place where a line may end, and whether there is such a place.
    fn lead(&self) -> (usize, bool) {
        match &self.kind {
            Kind::Text(text) => (text.len(), false),
            Kind::List(items) => (0, !items.is_empty()),
            Kind::Row(parts) => lead_of(parts),
        }
    }
}

fn lead_of(parts: &[Layout]) -> (usize, bool) {
    let mut width = 0;
    for (more, can_break) in parts.iter().map(Layout::lead) {
        width += more;
        if can_break {
            return (width, true);
        }
    }
    (width, false)
}

struct Page<'t> {
    text: &'t mut String,
    column: usize,
    /// Of the current line.
    margin: usize,
}

impl Page<'_> {
    fn indent(&mut self, margin: usize) {
        self.margin = margin.min(DEEPEST);
        self.column = self.margin;
        self.text.extend(std::iter::repeat_n(' ', self.margin));
    }

    fn new_line(&mut self, margin: usize) {
        self.text.truncate(self.text.trim_end_matches(' ').len());
        self.text.push('\n');
        self.indent(margin);
    }

    /// Further lines begin at `margin`. `tail` more columns will follow on the last.
    fn put(&mut self, layout: &Layout, margin: usize, tail: usize) {
        match &layout.kind {
            Kind::Text(text) => {
                *self.text += text;
                self.column += text.len();
            }
            Kind::Row(parts) => {
                for (k, part) in parts.iter().enumerate() {
                    let (width, can_break) = lead_of(&parts[k + 1..]);
                    self.put(part, margin, if can_break { width } else { width + tail });
                }
            }
            Kind::List(items) => self.put_list(items, margin, tail),
        }
    }

    fn put_list(&mut self, items: &[Layout], margin: usize, tail: usize) {
        let mut was_broken = false;
        for (k, item) in items.iter().enumerate() {
            let tail = if k + 1 == items.len() { tail } else { 0 };
            let fits = |page: &Page, width: usize| page.column + usize::from(k > 0) + width <= WIDTH;
            let is_far_in = self.column > margin.min(DEEPEST) + FAR_IN || !fits(self, item.lead().0);
            if was_broken || (!fits(self, item.width + tail) && (k > 0 || is_far_in)) {
                self.new_line(margin);
            } else if k > 0 {
                self.put(&" ".into(), margin, 0);
            }
            was_broken = self.column + item.width + tail > WIDTH;
            let is_alone = items.len() == 1 && self.margin < margin;
            self.put(item, if is_alone { margin } else { margin + INDENT }, tail);
        }
    }
}
