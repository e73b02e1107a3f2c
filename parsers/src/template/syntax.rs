//! Compiles a format as it stands in a server's configuration, with or without the directive around it.

use super::{Template, Variable};
use crate::field::Field;
use crate::text::closing_quote;

const SOURCE_BYTES_MAX: usize = 8192;

pub fn compile(source: &str) -> Result<Template, String> {
    if source.len() > SOURCE_BYTES_MAX {
        return Err(format!("it is longer than {SOURCE_BYTES_MAX} bytes; shorten it"));
    }
    let format = without_directive(source.trim()).replace("\\\"", "\"").replace("\\t", "\t");
    let is_nginx = format.contains('$');
    let mut template = Template { opening: Vec::new(), steps: Vec::new(), time_format: String::new() };
    let mut rest = format.as_str();
    while let Some((literal, after)) = rest.split_once(if is_nginx { '$' } else { '%' }) {
        template.push_literal(literal);
        rest = if is_nginx { nginx(after, &mut template)? } else { apache(after, &mut template)? };
    }
    template.push_literal(rest.trim_end());
    if template.steps.is_empty() {
        return Err(
            "it has no variables; give the format itself, such as '$remote_addr [$time_local] \"$request\"' \
                    or '%h %t \"%r\"', in single quotes so that the shell leaves it alone"
                .into(),
        );
    }
    Ok(template)
}

/// The quoted strings of `log_format name '...' '...';` or `LogFormat "..." name`, joined.
fn without_directive(source: &str) -> String {
    let is_directive =
        ["log_format ", "LogFormat ", "CustomLog ", "'"].iter().any(|start| source.starts_with(start))
            || source.starts_with('"') && source.contains("\\\"");
    if !is_directive {
        return source.to_owned();
    }
    // `CustomLog "logs/access_log" "FORMAT"`
    let source = match source.strip_prefix("CustomLog ").map(str::trim_start) {
        Some(arguments) if arguments.starts_with('"') => {
            closing_quote(&arguments.as_bytes()[1..]).map_or("", |end| &arguments[end + 2..])
        }
        _ => source,
    };
    let is_apache = !source.starts_with("log_format ") && !source.contains('$');
    let mut format = String::new();
    let mut quote = None;
    let mut characters = source.chars();
    while let Some(character) = characters.next() {
        match quote {
            None => quote = Some(character).filter(|character| "'\"".contains(*character)),
            // Apache's format is one string. A condition such as `"expr=…"` may follow it.
            Some(open) if character == open && is_apache => break,
            Some(open) if character == open => quote = None,
            Some(_) if character == '\\' => match characters.next() {
                Some('\n') | None => {}
                Some('t') => format.push('\t'),
                Some(escaped) => format.push(escaped),
            },
            Some(_) => format.push(character),
        }
    }
    format
}

impl Template {
    fn push_literal(&mut self, text: &str) {
        self.steps.last_mut().map_or(&mut self.opening, |(_, literal)| literal).extend(text.bytes());
    }

    fn push(&mut self, mut variable: Variable, name: &str) -> Result<(), String> {
        match self.steps.last() {
            // `%U%q` and `$uri$is_args$args` are one target.
            Some((Variable::Target, literal)) if literal.is_empty() && variable == Variable::Query => {
                return Ok(());
            }
            Some((last, literal))
                if literal.is_empty()
                    && variable != Variable::Target
                    && !matches!(last, Variable::Time | Variable::OwnTime(_)) =>
            {
                return Err(format!("nothing divides {name} from the variable before it; use --pattern"));
            }
            _ => {}
        }
        // Of two variables for one field, the first gets it and the second keeps its own name.
        let is_time = matches!(variable, Variable::Time | Variable::OwnTime(_) | Variable::Fraction(_));
        if !is_time && variable != Variable::Skipped && self.steps.iter().any(|(other, _)| *other == variable)
        {
            variable = Variable::Named(name.trim_start_matches(['$', '%']).to_owned());
        }
        self.steps.push((variable, Vec::new()));
        Ok(())
    }
}

/// Reads a variable after its `$`, and returns what follows it.
fn nginx<'a>(text: &'a str, template: &mut Template) -> Result<&'a str, String> {
    let (name, rest) = match text.strip_prefix('{') {
        Some(braced) => braced.split_once('}').ok_or("a ${ is not closed; add the }")?,
        None => {
            text.split_at(text.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(text.len()))
        }
    };
    let variable = match name {
        "" => return Err("a $ has no name after it; remove it".into()),
        "remote_addr" => Variable::Text(Field::Client),
        "remote_user" => Variable::Text(Field::User),
        "time_local" | "time_iso8601" | "msec" => Variable::Time,
        "request" => Variable::Request,
        "request_method" => Variable::Text(Field::Method),
        "request_uri" | "uri" | "document_uri" => Variable::Target,
        "args" | "query_string" | "is_args" => Variable::Query,
        "server_protocol" => Variable::Text(Field::Protocol),
        "status" => Variable::Status,
        "body_bytes_sent" | "bytes_sent" => Variable::Bytes,
        "request_time" => Variable::Duration(1),
        "request_id" | "req_id" => Variable::Text(Field::RequestId),
        "host" | "server_name" => Variable::Text(Field::Vhost),
        _ => name.strip_prefix("http_").and_then(header).unwrap_or_else(|| Variable::Named(name.to_owned())),
    };
    template.push(variable, &format!("${name}"))?;
    Ok(rest)
}

fn header(name: &str) -> Option<Variable> {
    Some(Variable::Text(match name {
        "referer" => Field::Referer,
        "user_agent" => Field::UserAgent,
        "x_forwarded_for" => Field::ForwardedFor,
        "x_request_id" | "unique_id" => Field::RequestId,
        "host" => Field::Vhost,
        _ => return None,
    }))
}

/// Reads a directive after its `%`, and returns what follows it.
fn apache<'a>(text: &'a str, template: &mut Template) -> Result<&'a str, String> {
    let modifiers = |c: char| c.is_ascii_digit() || "<>!,".contains(c);
    let is_final = text.starts_with('>');
    let text = text.trim_start_matches(modifiers);
    let (argument, text) = match text.strip_prefix('{') {
        Some(braced) => braced.split_once('}').ok_or("a %{ is not closed; add the }")?,
        None => ("", text),
    };
    let text = text.trim_start_matches(modifiers);
    let (letter, rest) = (text.split_at_checked(if text.starts_with('^') { 3 } else { 1 }))
        .ok_or("a % has no letter after it; write %% for a percent sign")?;
    let own_name = argument.to_ascii_lowercase().replace('-', "_");
    let named = |name: &str| Variable::Named(name.to_owned());
    let variable = match (letter, argument.trim_start_matches("begin:").trim_start_matches("end:")) {
        ("%", _) => {
            template.push_literal("%");
            return Ok(rest);
        }
        ("t", "") => {
            template.push_literal("[");
            template.push(Variable::Time, "%t")?;
            template.push_literal("]");
            return Ok(rest);
        }
        ("t", "sec" | "msec" | "usec") => Variable::Time,
        ("t", "msec_frac") => Variable::Fraction(1000),
        ("t", "usec_frac") => Variable::Fraction(1_000_000),
        ("t", format) => {
            template.time_format += &format!("{format} ");
            Variable::OwnTime(format.to_owned())
        }
        ("l", _) => Variable::Skipped,
        ("h" | "a", _) => Variable::Text(Field::Client),
        ("u", _) => Variable::Text(Field::User),
        ("r", _) => Variable::Request,
        ("m", _) => Variable::Text(Field::Method),
        ("U", _) => Variable::Target,
        ("q", _) => Variable::Query,
        ("H", _) => Variable::Text(Field::Protocol),
        ("s", _) if is_final => {
            let first = template.steps.iter_mut().find(|(variable, _)| *variable == Variable::Status);
            first.into_iter().for_each(|(variable, _)| *variable = Variable::FirstStatus);
            Variable::Status
        }
        ("s", _) if template.steps.iter().any(|(variable, _)| *variable == Variable::Status) => {
            Variable::FirstStatus
        }
        ("s", _) => Variable::Status,
        ("b" | "B" | "O", _) => Variable::Bytes,
        ("D", _) | ("T", "us") => Variable::Duration(1_000_000),
        ("T", "ms") => Variable::Duration(1000),
        ("T", _) => Variable::Duration(1),
        ("v" | "V", _) => Variable::Text(Field::Vhost),
        ("L", _) => Variable::Text(Field::RequestId),
        ("p", _) => named("port"),
        ("P", _) => named("pid"),
        ("A", _) => named("server_addr"),
        ("I", _) => named("bytes_received"),
        ("S", _) => named("bytes_transferred"),
        ("f", _) => named("file"),
        ("k", _) => named("keepalive"),
        ("R", _) => named("handler"),
        ("X", _) => named("connection_status"),
        ("^FB", _) => named("first_byte_us"),
        ("i" | "o" | "e" | "n" | "C" | "x" | "c" | "^ti" | "^to", _) if !argument.is_empty() => {
            header(&own_name).unwrap_or_else(|| named(&own_name))
        }
        _ => return Err(format!("%{letter} is not a known directive; correct it, or use --pattern")),
    };
    let name = match letter {
        "O" => "bytes_sent",
        "a" | "h" => "peer",
        _ if !argument.is_empty() => &own_name,
        _ => letter,
    };
    template.push(variable, &format!("%{name}"))?;
    Ok(rest)
}
