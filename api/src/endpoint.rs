//! What declares a route.

use std::marker::PhantomData;

use http::{Method, StatusCode};

/// Who may call an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Also without signing in.
    Anyone,
    /// A write token, and nobody else.
    Writer,
    /// A reader or an admin, within their own projects.
    Reader,
    ReaderOfAllProjects,
    /// Within their own projects.
    Admin,
    AdminOfAllProjects,
}

impl Access {
    pub fn needs_admin(self) -> bool {
        matches!(self, Access::Admin | Access::AdminOfAllProjects)
    }

    pub fn needs_all_projects(self) -> bool {
        matches!(self, Access::ReaderOfAllProjects | Access::AdminOfAllProjects)
    }
}

/// What a request's body is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestKind {
    None,
    Json,
    /// Of this media type. The handler reads them as they come.
    Bytes(&'static str),
}

/// What the body of a successful reply is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReplyKind {
    /// One object, in [`crate::WithWarnings`].
    Json,
    /// One object a line: items, and [`crate::Control`] lines.
    Lines,
    /// Of this media type, or in [`crate::Frame`]s if the client asks for those.
    Bytes(&'static str),
    /// Of this media type, with no room for warnings. An empty one stands for no body.
    Text(&'static str),
}

impl ReplyKind {
    pub fn media_type(self) -> &'static str {
        match self {
            ReplyKind::Json => "application/json",
            ReplyKind::Lines => "application/x-ndjson",
            ReplyKind::Bytes(media_type) | ReplyKind::Text(media_type) => media_type,
        }
    }
}

/// All about an [`Endpoint`] but its types.
#[derive(Debug)]
pub struct Operation {
    pub id: &'static str,
    pub method: Method,
    /// It may have `{name}` as one segment.
    pub path: &'static str,
    pub access: Access,
    pub summary: &'static str,
    pub note: Option<&'static str>,
    pub request: RequestKind,
    pub reply: ReplyKind,
    /// Of a successful reply.
    pub status: StatusCode,
}

/// A route, with the types of its query parameters, its JSON body, and its reply or each item of its reply.
/// [`crate::Empty`] stands for what it does not have.
pub struct Endpoint<Parameters, Body, Reply> {
    pub operation: Operation,
    types: PhantomData<fn(Parameters, Body) -> Reply>,
}

impl<Parameters, Body, Reply> Endpoint<Parameters, Body, Reply> {
    /// It takes no body and gives JSON, unless the other methods say otherwise.
    pub const fn new(
        id: &'static str,
        method: Method,
        path: &'static str,
        access: Access,
        summary: &'static str,
    ) -> Self {
        let operation = Operation {
            id,
            method,
            path,
            access,
            summary,
            note: None,
            request: RequestKind::None,
            reply: ReplyKind::Json,
            status: StatusCode::OK,
        };
        Endpoint { operation, types: PhantomData }
    }

    pub const fn note(mut self, note: &'static str) -> Self {
        self.operation.note = Some(note);
        self
    }

    pub const fn takes(mut self, request: RequestKind) -> Self {
        self.operation.request = request;
        self
    }

    pub const fn gives(mut self, reply: ReplyKind) -> Self {
        self.operation.reply = reply;
        self
    }

    pub const fn status(mut self, status: StatusCode) -> Self {
        self.operation.status = status;
        self
    }
}
