use ::toolwire::__private as __toolwire;

static SCHEMAS: __toolwire::Schemas = __toolwire::Schemas::new("kinds", ::core::include_bytes!(::core::concat!(::core::env!("OUT_DIR"), "/toolwire/kinds.tools.schemas")));

/// GET /books
///
/// `GET /books`
#[derive(Clone, Debug, PartialEq)]
#[derive(Default)]
pub struct ListBooks {
    pub order: Option<types::ListBooksOrder>,
    pub page_size_f35b: Option<i64>,
    pub page_size: Option<i64>,
    pub self_: Option<f64>,
    pub r#type: Option<Vec<String>>,
}

__toolwire::object! {
    ListBooks, close;
    ;
    optional order = "order",
    optional page_size_f35b = "pageSize",
    optional page_size = "page_size",
    optional self_ = "self",
    optional r#type = "type",
    ; 
}

__toolwire::forward!(ListBooks, SCHEMAS, "kinds__listBooks");

__toolwire::typed_tool!(ListBooks, "kinds__listBooks", Vec<types::Book>);

/// POST /covers
///
/// `POST /covers`
#[derive(Clone, Debug, PartialEq)]
pub struct UploadCover {
    pub body: types::UploadCoverBody,
}

impl UploadCover {
    /// Takes the required fields. Set others with `UploadCover { field, ..UploadCover::new(..) }`.
    #[inline]
    pub fn new(body: types::UploadCoverBody) -> Self {
        Self {
            body,
        }
    }
}

__toolwire::object! {
    UploadCover, close;
    body = "body",
    ;
    ; 
}

__toolwire::forward!(UploadCover, SCHEMAS, "kinds__uploadCover");

__toolwire::typed_tool!(UploadCover, "kinds__uploadCover", ::toolwire::File);

/// GET /everything
///
/// `GET /everything`
#[derive(Clone, Debug, PartialEq)]
#[derive(Default)]
pub struct Everything {
}

__toolwire::object! {
    Everything, close;
    ;
    ; 
}

__toolwire::forward!(Everything, SCHEMAS, "kinds__everything");

__toolwire::typed_tool!(Everything, "kinds__everything", types::Everything);

/// POST /media
///
/// `POST /media`
#[derive(Clone, Debug, PartialEq)]
pub struct Renamed {
    pub body: types::RenamedBody,
}

impl Renamed {
    /// Takes the required fields. Set others with `Renamed { field, ..Renamed::new(..) }`.
    #[inline]
    pub fn new(body: types::RenamedBody) -> Self {
        Self {
            body,
        }
    }
}

__toolwire::object! {
    Renamed, close;
    body = "body",
    ;
    ; 
}

__toolwire::forward!(Renamed, SCHEMAS, "kinds__renamed");

__toolwire::typed_tool!(Renamed, "kinds__renamed", ::toolwire::Value);

/// GET /orgs/{org}/shelves/{shelf}/books/{bookId}
///
/// `GET /orgs/{org}/shelves/{shelf}/books/{bookId}`
#[derive(Clone, Debug, PartialEq)]
pub struct BooksGet {
    pub shelf: String,
    pub book_id: i64,
    pub x_trace: Option<String>,
    pub shelf_query: Option<bool>,
    pub theme: Option<String>,
}

impl BooksGet {
    /// Takes the required fields. Set others with `BooksGet { field, ..BooksGet::new(..) }`.
    #[inline]
    pub fn new(shelf: impl Into<String>, book_id: i64) -> Self {
        Self {
            shelf: shelf.into(),
            book_id,
            x_trace: None,
            shelf_query: None,
            theme: None,
        }
    }
}

__toolwire::object! {
    BooksGet, close;
    shelf = "shelf",
    book_id = "bookId",
    ;
    optional x_trace = "X-Trace",
    optional shelf_query = "shelf_query",
    optional theme = "theme",
    ; 
}

__toolwire::forward!(BooksGet, SCHEMAS, "kinds__books_get");

__toolwire::typed_tool!(BooksGet, "kinds__books_get", types::Book);

/// PUT /orgs/{org}/shelves/{shelf}/books/{bookId}
///
/// `PUT /orgs/{org}/shelves/{shelf}/books/{bookId}`
#[derive(Clone, Debug, PartialEq)]
pub struct BooksPut {
    pub shelf: String,
    pub book_id: i64,
    pub body: types::BookInput,
}

impl BooksPut {
    /// Takes the required fields. Set others with `BooksPut { field, ..BooksPut::new(..) }`.
    #[inline]
    pub fn new(shelf: impl Into<String>, book_id: i64, body: types::BookInput) -> Self {
        Self {
            shelf: shelf.into(),
            book_id,
            body,
        }
    }
}

__toolwire::object! {
    BooksPut, close;
    shelf = "shelf",
    book_id = "bookId",
    body = "body",
    ;
    ; 
}

__toolwire::forward!(BooksPut, SCHEMAS, "kinds__books_put");

__toolwire::typed_tool!(BooksPut, "kinds__books_put", types::BooksPutResponse);

/// DELETE /orgs/{org}/shelves/{shelf}/books/{bookId}
///
/// `DELETE /orgs/{org}/shelves/{shelf}/books/{bookId}`
#[derive(Clone, Debug, PartialEq)]
pub struct DeleteOrgsOrgShelvesShelfBooksBookId {
    pub shelf: String,
    pub book_id: i64,
}

impl DeleteOrgsOrgShelvesShelfBooksBookId {
    /// Takes the required fields. Set others with `DeleteOrgsOrgShelvesShelfBooksBookId { field, ..DeleteOrgsOrgShelvesShelfBooksBookId::new(..) }`.
    #[inline]
    pub fn new(shelf: impl Into<String>, book_id: i64) -> Self {
        Self {
            shelf: shelf.into(),
            book_id,
        }
    }
}

__toolwire::object! {
    DeleteOrgsOrgShelvesShelfBooksBookId, close;
    shelf = "shelf",
    book_id = "bookId",
    ;
    ; 
}

__toolwire::forward!(DeleteOrgsOrgShelvesShelfBooksBookId, SCHEMAS, "kinds__delete_orgs_org_shelves_shelf_books_bookId");

__toolwire::typed_tool!(DeleteOrgsOrgShelvesShelfBooksBookId, "kinds__delete_orgs_org_shelves_shelf_books_bookId", ());

/// The types that the tools take and return.
pub mod types {
    use super::{__toolwire, SCHEMAS as __SCHEMAS};

    #[derive(Clone, Debug, PartialEq)]
    pub struct Book {
        pub id: i64,
        pub state: Option<BookState>,
        pub subtitle: Option<String>,
        pub title: String,
    }

    __toolwire::object! {
        Book, finish;
        id = "id",
        title = "title",
        ;
        optional state = "state",
        optional subtitle = "subtitle",
        ; 
    }

    __toolwire::forward!(Book, __SCHEMAS, "Book");

    #[derive(Clone, Debug, PartialEq)]
    pub struct BookInput {
        pub state: Option<BookState>,
        pub subtitle: Option<Option<String>>,
        pub title: String,
    }

    impl BookInput {
        /// Takes the required fields. Set others with `BookInput { field, ..BookInput::new(..) }`.
        #[inline]
        pub fn new(title: impl Into<String>) -> Self {
            Self {
                title: title.into(),
                state: None,
                subtitle: None,
            }
        }
    }

    __toolwire::object! {
        BookInput, finish;
        title = "title",
        ;
        optional state = "state",
        distinct subtitle = "subtitle",
        ; 
    }

    __toolwire::forward!(BookInput, __SCHEMAS, "BookInput");

    pub type BookInputState = BookState;

    #[derive(Clone, Debug, PartialEq)]
    pub enum BookState {
        /// "draft"
        Draft,
        /// "in-print"
        InPrint,
        /// A value that the document does not list.
        Unlisted(String),
    }

    __toolwire::choices! {
        BookState, Unlisted;
        Draft = "draft",
        InPrint = "in-print",
    }

    __toolwire::forward!(BookState, __SCHEMAS, "BookState");

    /// The body, by status.
    #[derive(Clone, Debug, PartialEq)]
    pub enum BooksPutResponse {
        Ok(Book),
        Created(BooksPutResponseCreated),
        NoContent,
        Status207(String),
    }

    __toolwire::union! {
        BooksPutResponse;
        Ok(value) if Status(&[200]),
        Created(value) if Status(&[201]),
        NoContent if Status(&[204]),
        Status207(value) if Status(&[207]),
    }

    __toolwire::forward!(BooksPutResponse, __SCHEMAS, "BooksPutResponse");

    #[derive(Clone, Debug, PartialEq)]
    pub struct BooksPutResponseCreated {
        pub id: Option<i64>,
    }

    __toolwire::object! {
        BooksPutResponseCreated, finish;
        ;
        optional id = "id",
        ; 
    }

    __toolwire::forward!(BooksPutResponseCreated, __SCHEMAS, "BooksPutResponseCreated");

    #[derive(Clone, Debug, PartialEq)]
    pub struct Box {
        pub width: Option<f64>,
    }

    __toolwire::object! {
        Box, finish;
        ;
        optional width = "width",
        ; 
    }

    __toolwire::forward!(Box, __SCHEMAS, "Box");

    pub type Crate = Box;

    #[derive(Clone, Debug, PartialEq)]
    pub struct Everything {
        pub anything: Option<::toolwire::Value>,
        pub r#box: Option<Box>,
        pub counts: Option<::std::collections::BTreeMap<String, i64>>,
        pub crate_: Option<Box>,
        pub created: Option<String>,
        pub extended: Option<EverythingExtended>,
        pub id: String,
        pub mixed: Option<EverythingMixed>,
        pub node: Option<Node>,
        pub note: Option<String>,
        pub tree: Option<Tree>,
        pub widened: Option<EverythingWidened>,
        /// The properties that the document does not name.
        pub additional_properties: ::std::collections::BTreeMap<String, i64>,
    }

    __toolwire::object! {
        Everything, finish;
        id = "id",
        note = "note",
        ;
        distinct anything = "anything",
        optional r#box = "box",
        optional counts = "counts",
        optional crate_ = "crate",
        optional created = "created",
        optional extended = "extended",
        optional mixed = "mixed",
        optional node = "node",
        optional tree = "tree",
        optional widened = "widened",
        ; additional_properties
    }

    __toolwire::forward!(Everything, __SCHEMAS, "Everything");

    #[derive(Clone, Debug, PartialEq)]
    pub struct EverythingExtended {
        pub kind: String,
        pub minutes: Option<f64>,
        pub studio: Option<String>,
    }

    __toolwire::object! {
        EverythingExtended, finish;
        kind = "kind",
        ;
        optional minutes = "minutes",
        optional studio = "studio",
        ; 
    }

    __toolwire::forward!(EverythingExtended, __SCHEMAS, "EverythingExtended");

    #[derive(Clone, Debug, PartialEq)]
    pub enum EverythingMixed {
        Bool(bool),
        Float(f64),
        IntegerList(Vec<i64>),
        Nested(Vec<Vec<String>>),
        Variant6(EverythingMixedVariant6),
        Titled(EverythingMixedTitled),
        Choice(EverythingMixedChoice),
    }

    __toolwire::union! {
        EverythingMixed;
        Bool(value) if Fit,
        Float(value) if Fit,
        IntegerList(value) if Fit,
        Nested(value) if Fit,
        Variant6(value) if Fit,
        Titled(value) if Fit,
        Choice(value) if Fit,
    }

    __toolwire::forward!(EverythingMixed, __SCHEMAS, "EverythingMixed");

    #[derive(Clone, Debug, PartialEq)]
    pub enum EverythingMixedChoice {
        /// "auto"
        Auto,
        /// A value that the document does not list.
        Unlisted(String),
    }

    __toolwire::choices! {
        EverythingMixedChoice, Unlisted;
        Auto = "auto",
    }

    __toolwire::forward!(EverythingMixedChoice, __SCHEMAS, "EverythingMixedChoice");

    /// Titled
    #[derive(Clone, Debug, PartialEq)]
    pub struct EverythingMixedTitled {
        pub second: Option<String>,
    }

    __toolwire::object! {
        EverythingMixedTitled, finish;
        ;
        optional second = "second",
        ; 
    }

    __toolwire::forward!(EverythingMixedTitled, __SCHEMAS, "EverythingMixedTitled");

    #[derive(Clone, Debug, PartialEq)]
    pub struct EverythingMixedVariant6 {
        pub first: Option<String>,
    }

    __toolwire::object! {
        EverythingMixedVariant6, finish;
        ;
        optional first = "first",
        ; 
    }

    __toolwire::forward!(EverythingMixedVariant6, __SCHEMAS, "EverythingMixedVariant6");

    #[derive(Clone, Debug, PartialEq)]
    pub struct EverythingWidened {
        pub left: Option<i64>,
        pub name: Option<String>,
        pub right: Option<bool>,
    }

    __toolwire::object! {
        EverythingWidened, finish;
        ;
        optional left = "left",
        optional name = "name",
        optional right = "right",
        ; 
    }

    __toolwire::forward!(EverythingWidened, __SCHEMAS, "EverythingWidened");

    #[derive(Clone, Debug, PartialEq)]
    pub struct Film {
        pub kind: String,
        pub minutes: Option<f64>,
    }

    impl Film {
        /// Takes the required fields. Set others with `Film { field, ..Film::new(..) }`.
        #[inline]
        pub fn new(kind: impl Into<String>) -> Self {
            Self {
                kind: kind.into(),
                minutes: None,
            }
        }
    }

    __toolwire::object! {
        Film, finish;
        kind = "kind",
        ;
        optional minutes = "minutes",
        ; 
    }

    __toolwire::forward!(Film, __SCHEMAS, "Film");

    pub type Id = String;

    #[derive(Clone, Debug, PartialEq)]
    pub enum ListBooksOrder {
        /// "+1"
        Plus1,
        /// "-1"
        Minus1,
        /// "*"
        Star,
        /// "2nd"
        V2nd,
        /// "by-year"
        ByYear_e326,
        /// "by_year"
        ByYear_2680,
        /// "unlisted"
        Unlisted,
        /// A value that the document does not list.
        UnlistedValue(String),
    }

    __toolwire::choices! {
        ListBooksOrder, UnlistedValue;
        Plus1 = "+1",
        Minus1 = "-1",
        Star = "*",
        V2nd = "2nd",
        ByYear_e326 = "by-year",
        ByYear_2680 = "by_year",
        Unlisted = "unlisted",
    }

    __toolwire::forward!(ListBooksOrder, __SCHEMAS, "ListBooksOrder");

    #[derive(Clone, Debug, PartialEq)]
    pub enum Media {
        Film(Film),
        Song(Song),
    }

    __toolwire::union! {
        Media;
        Film(value) if Tag("kind", &["Film"]),
        Song(value) if Tag("kind", &["Song"]),
    }

    __toolwire::forward!(Media, __SCHEMAS, "Media");

    #[derive(Clone, Debug, PartialEq)]
    pub struct Node {
        pub next: Option<::std::boxed::Box<Node>>,
    }

    __toolwire::object! {
        Node, finish;
        ;
        optional next = "next",
        ; 
    }

    __toolwire::forward!(Node, __SCHEMAS, "Node");

    #[derive(Clone, Debug, PartialEq)]
    pub struct RenamedBody {
        pub key: RenamedBodyKey,
        pub media: Option<Media>,
    }

    impl RenamedBody {
        /// Takes the required fields. Set others with `RenamedBody { field, ..RenamedBody::new(..) }`.
        #[inline]
        pub fn new(key: impl Into<RenamedBodyKey>) -> Self {
            Self {
                key: key.into(),
                media: None,
            }
        }
    }

    __toolwire::object! {
        RenamedBody, finish;
        key = "key",
        ;
        optional media = "media",
        ; 
    }

    __toolwire::forward!(RenamedBody, __SCHEMAS, "RenamedBody");

    #[derive(Clone, Debug, PartialEq)]
    pub enum RenamedBodyKey {
        String(String),
        Integer(i64),
    }

    __toolwire::union! {
        RenamedBodyKey;
        String(value) if Fit,
        Integer(value) if Fit,
    }

    __toolwire::convert!(&str => RenamedBodyKey::String);
    __toolwire::convert!(String => RenamedBodyKey::String);
    __toolwire::convert!(i64 => RenamedBodyKey::Integer);
    __toolwire::forward!(RenamedBodyKey, __SCHEMAS, "RenamedBodyKey");

    #[derive(Clone, Debug, PartialEq)]
    pub struct Song {
        pub kind: String,
        pub live: Option<bool>,
    }

    impl Song {
        /// Takes the required fields. Set others with `Song { field, ..Song::new(..) }`.
        #[inline]
        pub fn new(kind: impl Into<String>) -> Self {
            Self {
                kind: kind.into(),
                live: None,
            }
        }
    }

    __toolwire::object! {
        Song, finish;
        kind = "kind",
        ;
        optional live = "live",
        ; 
    }

    __toolwire::forward!(Song, __SCHEMAS, "Song");

    #[derive(Clone, Debug, PartialEq)]
    pub enum Tree {
        ObjectList(Vec<Tree>),
    }

    __toolwire::union! {
        Tree;
        ObjectList(value) if Fit,
    }

    __toolwire::forward!(Tree, __SCHEMAS, "Tree");

    #[derive(Clone, Debug, PartialEq)]
    pub struct UploadCoverBody {
        pub caption: Option<String>,
        pub image: ::toolwire::File,
    }

    impl UploadCoverBody {
        /// Takes the required fields. Set others with `UploadCoverBody { field, ..UploadCoverBody::new(..) }`.
        #[inline]
        pub fn new(image: ::toolwire::File) -> Self {
            Self {
                image,
                caption: None,
            }
        }
    }

    __toolwire::object! {
        UploadCoverBody, finish;
        image = "image",
        ;
        optional caption = "caption",
        ; 
    }

    __toolwire::forward!(UploadCoverBody, __SCHEMAS, "UploadCoverBody");
}
