//! Reads a pickle as plain data. A call is noted, and never made.

use std::collections::HashMap;
use std::rc::Rc;

/// A tensor's pickle has about 40. The limit also bounds how deep objects nest.
const MAX_OPCODES: usize = 2048;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Object {
    Int(i64),
    /// A string, or the dotted name of a global.
    Text(Rc<str>),
    Tuple(Rc<[Object]>),
    /// A callable and its arguments.
    Call(Rc<[Object; 2]>),
    /// Anything that says nothing of a tensor's layout.
    Other,
}

impl Object {
    pub(super) fn items(&self) -> Option<&[Object]> {
        if let Object::Tuple(items) = self { Some(items) } else { None }
    }
}

#[derive(Default)]
struct Machine<'a> {
    rest: &'a [u8],
    stack: Vec<Object>,
    marks: Vec<usize>,
    memo: HashMap<i64, Object>,
}

pub(super) fn read(bytes: &[u8]) -> Result<Object, String> {
    let mut machine = Machine { rest: bytes, ..Machine::default() };
    for _ in 0..MAX_OPCODES {
        let at = bytes.len() - machine.rest.len();
        let damaged = || format!("its pickle is damaged, or no tensor's, at byte {at}");
        match machine.take(1).ok_or_else(damaged)?[0] {
            b'.' => return machine.stack.pop().ok_or_else(damaged),
            opcode => machine.step(opcode).ok_or_else(damaged)?,
        }
    }
    Err("its pickle is too long for a tensor's".into())
}

impl<'a> Machine<'a> {
    fn take(&mut self, count: usize) -> Option<&'a [u8]> {
        self.rest.split_off(..count)
    }

    fn unsigned(&mut self, count: usize) -> Option<i64> {
        Some(self.take(count)?.iter().rev().fold(0, |number, &byte| number << 8 | i64::from(byte)))
    }

    fn signed(&mut self, count: usize) -> Option<i64> {
        let unused = 64_u32.checked_sub(8 * count as u32)?;
        Some(self.unsigned(count)?.checked_shl(unused).map_or(0, |shifted| shifted >> unused))
    }

    fn text(&mut self, length_bytes: usize) -> Option<Object> {
        let length = self.unsigned(length_bytes)? as usize;
        Some(Object::Text(str::from_utf8(self.take(length)?).ok()?.into()))
    }

    fn line(&mut self) -> Option<&'a str> {
        let line = self.take(1 + self.rest.iter().position(|&byte| byte == b'\n')?)?;
        Some(str::from_utf8(line).ok()?.trim_end())
    }

    fn pop_from(&mut self, start: usize) -> Option<Vec<Object>> {
        (start <= self.stack.len()).then(|| self.stack.split_off(start))
    }

    fn pop(&mut self, count: usize) -> Option<Vec<Object>> {
        self.pop_from(self.stack.len().checked_sub(count)?)
    }

    fn pop_marked(&mut self) -> Option<Vec<Object>> {
        self.marks.pop().and_then(|start| self.pop_from(start))
    }

    /// The opcodes of protocol 2, which `torch.save` uses, as far as tensors need them.
    fn step(&mut self, opcode: u8) -> Option<()> {
        let width = if opcode == b'q' || opcode == b'h' { 1 } else { 4 };
        let object = match opcode {
            0x80 => return self.take(1).map(drop),
            b'(' => {
                self.marks.push(self.stack.len());
                return Some(());
            }
            b'q' | b'r' => {
                let key = self.unsigned(width)?;
                self.memo.insert(key, self.stack.last()?.clone());
                return Some(());
            }
            // A persistent id stands for itself.
            b'Q' => return Some(()),
            b's' => return self.pop(2).map(drop),
            b'u' => return self.pop_marked().map(drop),
            b'h' | b'j' => self.unsigned(width).and_then(|key| self.memo.get(&key).cloned())?,
            b'K' => Object::Int(self.unsigned(1)?),
            b'M' => Object::Int(self.unsigned(2)?),
            b'J' => Object::Int(self.signed(4)?),
            0x8a => Object::Int(self.unsigned(1).and_then(|count| self.signed(count as usize))?),
            b'X' => self.text(4)?,
            b'c' => Object::Text(format!("{}.{}", self.line()?, self.line()?).into()),
            b')' => Object::Tuple([].into()),
            0x85..=0x87 => Object::Tuple(self.pop(usize::from(opcode - 0x84))?.into()),
            b't' => Object::Tuple(self.pop_marked()?.into()),
            b'R' => Object::Call(Rc::new(self.pop(2)?.try_into().ok()?)),
            b'N' | b'}' | 0x88 | 0x89 => Object::Other,
            _ => return None,
        };
        self.stack.push(object);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `pickle.dumps((-70000, 2**40, 300, "a", os.getcwd), 2)`, with a call of the last added.
    const SAMPLE: &[u8] =
        b"\x80\x02(J\x90\xee\xfe\xff\x8a\x06\x00\x00\x00\x00\x00\x01M,\x01X\x01\x00\x00\x00aq\x00\
        cposix\ngetcwd\nq\x01)Rh\x00tq\x02.";

    #[test]
    fn a_call_is_data() {
        let text = |text: &str| Object::Text(text.into());
        let call = Object::Call(Rc::new([text("posix.getcwd"), Object::Tuple([].into())]));
        let expected =
            [Object::Int(-70000), Object::Int(1 << 40), Object::Int(300), text("a"), call, text("a")];
        assert_eq!(read(SAMPLE), Ok(Object::Tuple(expected.into())));
    }

    #[test]
    fn damage_is_an_error() {
        assert!((0..SAMPLE.len()).all(|length| read(&SAMPLE[..length]).is_err()));
        let mut rng = fastrand::Rng::with_seed(3);
        let is_refused = |_: &usize| {
            let mut bytes = SAMPLE.to_vec();
            (0..3).for_each(|_| bytes[rng.usize(..SAMPLE.len())] = rng.u8(..));
            read(&bytes).is_err()
        };
        assert!((0..20_000).filter(is_refused).count() > 10_000);
        assert!(read(&[&b"\x80\x02)"[..], &[0x85; 100_000], b"."].concat()).is_err());
    }
}
