//! What a row of events says took place: a view, a purchase, a return, or an order that came to nothing.

use compact_str::CompactString;
use foldhash::HashMap;
use standin_core::input::{Column, Event, EventKind};

use crate::{
    ReadOptions,
    draft::Draft,
    formats::Cells,
    layout::Names,
    vocabulary::{
        CANCELLATIONS, CANCELLED_STATES, EVENTS, EventType, ORDER_STATES, UNPAID_STATES, has_word, meaning, plain,
    },
};

pub struct EventTypes<'a> {
    options: &'a ReadOptions,
    order_state: Option<usize>,
    cancellation: Option<usize>,
    by_code: HashMap<CompactString, Option<EventType>>,
}

impl<'a> EventTypes<'a> {
    pub fn new(names: &[String], options: &'a ReadOptions) -> Self {
        let names = Names::new(names);
        Self {
            options,
            order_state: names.find(ORDER_STATES),
            cancellation: names.find(CANCELLATIONS),
            by_code: HashMap::default(),
        }
    }

    /// The cells that it reads besides the layout's, with what it takes them for.
    pub fn cells(&self) -> impl Iterator<Item = (String, usize)> {
        let cells = [("order state", self.order_state), ("cancellation", self.cancellation)];
        cells.into_iter().filter_map(|(what, position)| Some((what.to_owned(), position?)))
    }

    /// `None` for a code that neither we nor the user have named.
    pub fn named_in(&mut self, draft: &Draft) -> Option<EventType> {
        let look_up = |code: String| {
            let by_user = self.options.events.iter().find(|(_, theirs)| *theirs == code);
            by_user.map(|&(ours, _)| EventType::Event(ours)).or_else(|| meaning(EVENTS, &code))
        };
        match draft.get(Column::Event) {
            "" => Some(EventType::Event(EventKind::Purchase)),
            code => *self.by_code.entry(code.into()).or_insert_with(|| look_up(plain(code))),
        }
    }

    /// Turns a purchase that did not stand into what became of it.
    pub fn settle(&self, event: &mut Event, is_return: bool, cells: &Cells, draft: &Draft) {
        let state = plain(draft.order_state.as_deref().unwrap_or(cells.text(self.order_state)));
        let mark = plain(cells.text(self.cancellation));
        if has_word(CANCELLED_STATES, &state) || !(mark.is_empty() || has_word("false no f n 0 null", &mark)) {
            (event.quantity, event.is_return) = (f64::INFINITY, true);
        } else if has_word(UNPAID_STATES, &state) {
            event.quantity = 0.0;
        } else if is_return {
            (event.quantity, event.is_return) = (event.quantity.abs(), true);
        }
    }
}
