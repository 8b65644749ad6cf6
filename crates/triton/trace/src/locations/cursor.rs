//! Taking tokens from the lines of a stage.

pub(super) fn numbered(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.split('\n'))
}

/// The rest of a line. Each step skips blanks, and then takes a token or fails.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    /// What follows the first `marker` in `text`.
    pub fn after(text: &'a str, marker: &str) -> Option<Cursor<'a>> {
        Some(Cursor(text.split_once(marker)?.1))
    }

    pub fn skip(&mut self, token: &str) -> Option<&mut Self> {
        self.0 = self.0.trim_ascii_start().strip_prefix(token)?;
        Some(self)
    }

    /// The digits right here, of which there may be none.
    pub fn digits(&mut self) -> &'a str {
        let digits;
        (digits, self.0) = self.0.split_at(self.0.bytes().take_while(u8::is_ascii_digit).count());
        digits
    }

    pub fn number(&mut self) -> Option<u64> {
        self.skip("")?.digits().parse().ok()
    }

    pub fn quoted(&mut self) -> Option<&'a str> {
        let text;
        (text, self.0) = self.skip("\"")?.0.split_once('"')?;
        Some(text)
    }
}
