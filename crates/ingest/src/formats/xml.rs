//! Product feeds in RSS or Atom, as Google Merchant Center takes them. An item's number stands for its line.

use std::{
    io::{BufReader, Read},
    path::Path,
};

use quick_xml::{Reader, events::Event};

use super::{
    Fault,
    bytes::{MAX_ROW_BYTES, TextFile},
    objects::{Object, ObjectSource, ObjectVisitor},
    unlocated,
};
use crate::{Problem, ReadOptions};

pub(super) struct Feed(TextFile);

impl Feed {
    pub fn new(path: &Path, options: &ReadOptions) -> Self {
        Self(TextFile::new(path, options))
    }
}

impl ObjectSource for Feed {
    fn visit(&self, visitor: &mut ObjectVisitor) -> Result<(), Fault> {
        let mut reader = Reader::from_reader(BufReader::new(self.0.open().map_err(unlocated)?).take(MAX_ROW_BYTES));
        reader.config_mut().expand_empty_elements = true;
        let invalid = |cause: &dyn ToString| unlocated(Problem::Format("XML", cause.to_string()));
        let (mut buffer, mut text) = (Vec::new(), String::new());
        // The open item with its depth, and the depth of the reader.
        let (mut item, mut depth, mut count) = (None::<(Object, usize)>, 0, 0);
        loop {
            buffer.clear();
            let event = reader.read_event_into(&mut buffer);
            if reader.get_ref().limit() == 0 {
                return Err(unlocated(Problem::RowTooLong));
            }
            match event.map_err(|cause| {
                if matches!(cause, quick_xml::Error::Encoding(_)) {
                    unlocated(self.0.not_text())
                } else {
                    invalid(&cause)
                }
            })? {
                Event::Start(tag) => {
                    depth += 1;
                    if item.is_none() && matches!(tag.local_name().as_ref(), "item" | "entry") {
                        item = Some((Object::new(), depth));
                    }
                    if item.as_ref().is_none_or(|(_, start)| depth <= start + 1) {
                        text.clear();
                    }
                }
                Event::Text(piece) => text += piece.as_ref(),
                Event::CData(piece) => text += piece.as_ref(),
                Event::GeneralRef(name) => text += &html_escape::decode_html_entities(&format!("&{};", name.as_ref())),
                Event::End(tag) => {
                    // Only an item's own fields count: the price inside its shipping is not its price.
                    if let Some((fields, _)) = item.as_mut().filter(|(_, start)| depth == start + 1) {
                        self.0.check(&text).map_err(unlocated)?;
                        let field = fields.entry(tag.local_name().as_ref()).or_insert("".into());
                        if *field == "" {
                            *field = text.trim().into();
                        }
                    } else if let Some((fields, _)) = item.take_if(|(_, start)| depth == *start) {
                        count += 1;
                        reader.get_mut().set_limit(MAX_ROW_BYTES);
                        if visitor(count, Ok(fields)).is_break() {
                            return Ok(());
                        }
                    }
                    depth -= 1;
                }
                Event::Eof if depth > 0 => return Err(invalid(&"it ends inside an element, so it is cut short")),
                Event::Eof => return Ok(()),
                _ => {}
            }
        }
    }
}
