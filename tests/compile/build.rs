use openapiv3::{OpenAPI, Operation, PathItem, ReferenceOr};

fn main() {
    let mut api = OpenAPI {
        openapi: "3.0.3".into(),
        ..OpenAPI::default()
    };
    let get = Some(Operation {
        operation_id: Some("getInvoice".into()),
        ..Operation::default()
    });
    api.paths.paths.insert(
        "/invoices/{id}".into(),
        ReferenceOr::Item(PathItem {
            get,
            ..PathItem::default()
        }),
    );
    toolwire_build::Builder::new()
        .document("invoices", &api)
        .generate();
}
