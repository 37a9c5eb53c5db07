//! How the layers below a driver report what they do.

use ddc_core::evidence::ToolCall;
use ddc_core::usage::Usage;

use crate::event::Event;

/// Takes the events that belong on the record. It cannot fail, so an implementation keeps its errors for its owner.
pub trait Recorder {
    fn record(&self, event: Event);
}

/// Takes what is shown to a person while work goes on. None of it is recorded.
pub trait ProgressListener {
    fn progress(&self, progress: Progress<'_>);

    fn notice(&self, text: &str) {
        self.progress(Progress::Notice(text));
    }
}

/// For code that reports both events and progress.
pub trait Observer: Recorder + ProgressListener {}

impl<T: Recorder + ProgressListener> Observer for T {}

/// What is going on at this moment.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Progress<'a> {
    Action(&'a str),
    /// Something that the operator should not miss.
    Notice(&'a str),
    /// A block of the agent's own text.
    Said(&'a str),
    /// Sent again whenever more is known of the call.
    ToolStarted {
        id: &'a str,
        call: &'a ToolCall,
    },
    ToolEnded {
        id: &'a str,
    },
    /// The whole output of the tool call that is recorded next. The record gets only an excerpt.
    ToolOutput(&'a str),
    /// What the call under way has used so far.
    Usage {
        so_far: Usage,
        model: Option<&'a str>,
    },
}
