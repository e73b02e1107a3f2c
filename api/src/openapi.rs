//! The OpenAPI document of some endpoints.

use utoipa::openapi::extensions::ExtensionsBuilder;
use utoipa::openapi::path::{OperationBuilder, Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::request_body::{RequestBody, RequestBodyBuilder};
use utoipa::openapi::schema::{AllOfBuilder, AnyOfBuilder, ObjectBuilder, Type};
use utoipa::openapi::security::{ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{
    ComponentsBuilder, Content, Header, HttpMethod, InfoBuilder, LicenseBuilder, OpenApiBuilder, Paths, Ref,
    RefOr, Required, Response, ResponseBuilder, Schema, SecurityRequirement,
};
use utoipa::{IntoParams, PartialSchema, ToSchema};

use crate::{
    Access, Control, Endpoint, ErrorReply, FRAMES_MEDIA_TYPE, Frame, Operation, ReplyKind, RequestKind,
};

const DESCRIPTION: &str = "Each operation's `x-role` is the least role that may call it: `none`, `read`, `admin` (of \
    the log's project) or `owner` (an admin of all projects). `write` is for write tokens alone. Unknown query parameters are refused. Times are RFC 3339 \
    in UTC, and sizes are bytes.";
const ERRORS: &str = "400 bad input, 401 not signed in, 403 not allowed, 404 not found, 405 wrong method, 409 conflict, 413 too large, \
    429 over a limit, 503 the store or a master is away.";
const COOKIE_NOTE: &str = "Set by signing in. With it, every request but GET must carry `X-Logweir: 1`.";

type Schemas = Vec<(String, RefOr<Schema>)>;

/// What any answer that is one object may also have.
#[derive(ToSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct Warnings {
    /// For people. Absent if there are none.
    #[schema(nullable = false)]
    warnings: Option<Vec<String>>,
}

#[derive(Default)]
pub struct Document {
    paths: Paths,
    schemas: Schemas,
}

/// Adds the schema of `T` and those that it refers to, and refers to it.
pub(crate) fn collect<T: ToSchema>(schemas: &mut Schemas) -> Ref {
    schemas.push((T::name().into(), T::schema()));
    T::schemas(schemas);
    Ref::from_schema_name(T::name())
}

impl Document {
    pub fn add<Parameters: IntoParams, Body: ToSchema, Reply: ToSchema>(
        &mut self,
        tag: &str,
        endpoint: &Endpoint<Parameters, Body, Reply>,
    ) {
        let operation = &endpoint.operation;
        let parameters =
            path_parameter(operation).into_iter().chain(Parameters::into_params(|| Some(ParameterIn::Query)));
        let parameters = Vec::from_iter(parameters);
        let described = OperationBuilder::new()
            .operation_id(Some(operation.id))
            .tag(tag)
            .summary(Some(operation.summary))
            .description(operation.note)
            .parameters((!parameters.is_empty()).then_some(parameters))
            .request_body(self.request::<Body>(operation.request))
            .response(operation.status.as_str(), self.reply::<Reply>(operation.reply))
            .response("default", Ref::from_response_name("Error"))
            .securities((operation.access == Access::Anyone).then_some([]))
            .extensions(Some(roles(operation.access).build()));
        let method: HttpMethod = serde_json::from_value(operation.method.as_str().to_lowercase().into())
            .expect("OpenAPI knows the method");
        self.paths.add_path_operation(operation.path, vec![method], described);
    }

    fn request<Body: ToSchema>(&mut self, kind: RequestKind) -> Option<RequestBody> {
        let (media_type, content) = match kind {
            RequestKind::None => return None,
            RequestKind::Json => ("application/json", Content::new(Some(collect::<Body>(&mut self.schemas)))),
            RequestKind::Bytes(media_type) => (media_type, bytes(media_type)),
        };
        Some(RequestBodyBuilder::new().required(Some(Required::True)).content(media_type, content).build())
    }

    fn reply<Reply: ToSchema>(&mut self, kind: ReplyKind) -> Response {
        let schemas = &mut self.schemas;
        let content = match kind {
            ReplyKind::Text("") => return ResponseBuilder::new().description("It has no body.").build(),
            ReplyKind::Json => {
                let all =
                    AllOfBuilder::new().item(collect::<Reply>(schemas)).item(collect::<Warnings>(schemas));
                Content::new(Some(all))
            }
            ReplyKind::Lines => {
                let line =
                    AnyOfBuilder::new().item(collect::<Reply>(schemas)).item(collect::<Control>(schemas));
                Content::new(Some(line.description(Some("Each line is one of these."))))
            }
            ReplyKind::Bytes(media_type) => bytes(media_type),
            ReplyKind::Text("application/json") => Content::new(Some(ObjectBuilder::new())),
            ReplyKind::Text(_) => Content::new(Some(String::schema())),
        };
        let mut response =
            ResponseBuilder::new().description("The answer.").content(kind.media_type(), content);
        if let ReplyKind::Bytes(_) = kind {
            collect::<Frame>(schemas);
            let frames = ObjectBuilder::new().schema_type(Type::String).description(Some(
                "Lines of JSON as the schema `Frame` describes them, with raw bytes between.",
            ));
            let mut warning = Header::new(String::schema());
            warning.description = Some("Why the answer may be incomplete.".into());
            response = response
                .content(FRAMES_MEDIA_TYPE, Content::new(Some(frames)))
                .header("X-Logweir-Warning", warning);
        }
        response.build()
    }

    pub fn into_json(mut self, session_cookie: &str) -> String {
        let error = Content::new(Some(collect::<ErrorReply>(&mut self.schemas)));
        let cookie = ApiKey::Cookie(ApiKeyValue::with_description(session_cookie, COOKIE_NOTE));
        let components = ComponentsBuilder::new()
            .schemas_from_iter(self.schemas)
            .response("Error", ResponseBuilder::new().description(ERRORS).content("application/json", error))
            .security_scheme("bearer", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)))
            .security_scheme("cookie", SecurityScheme::ApiKey(cookie));
        let license = LicenseBuilder::new().name("Apache-2.0").identifier(Some("Apache-2.0")).build();
        let info = InfoBuilder::new()
            .title("logweir")
            .version("1")
            .description(Some(DESCRIPTION))
            .license(Some(license));
        let document = OpenApiBuilder::new()
            .info(info)
            .paths(self.paths)
            .components(Some(components.build()))
            .security(Some(["bearer", "cookie"].map(|name| SecurityRequirement::new(name, [""; 0]))));
        // Through a `Value`, to sort what the library keeps in hash maps.
        let mut json = serde_json::to_value(document.build()).expect("the document serialises");
        for operations in json["paths"].as_object_mut().into_iter().flat_map(|paths| paths.values_mut()) {
            operations.as_object_mut().into_iter().flat_map(|operations| operations.values_mut()).for_each(
                |operation| {
                    operation.as_object_mut().into_iter().for_each(|operation| operation.sort_keys());
                },
            );
        }
        format!("{json:#}\n")
    }
}

fn path_parameter(operation: &Operation) -> Option<Parameter> {
    let name = ParameterBuilder::new()
        .name("name")
        .parameter_in(ParameterIn::Path)
        .required(Required::True)
        .description(Some("Percent-encoded as one segment: `shop%2Faccess`."))
        .schema(Some(String::schema()));
    operation.path.contains("{name}").then(|| name.build())
}

fn roles(access: Access) -> ExtensionsBuilder {
    let role = |role| ExtensionsBuilder::new().add("x-role", role);
    match access {
        Access::Anyone => role("none"),
        Access::Writer => role("write"),
        Access::Reader => role("read"),
        Access::ReaderOfAllProjects => role("read").add("x-all-projects", true),
        Access::Admin => role("admin"),
        Access::AdminOfAllProjects => role("owner"),
    }
}

fn bytes(media_type: &str) -> Content {
    Content::new(Some(ObjectBuilder::new().schema_type(Type::String).content_media_type(media_type)))
}
