//! A project tracker that lives in memory: the API that `toolrack.toml` in this folder wraps.
//!
//! ```sh
//! export API_BASE_URL=http://127.0.0.1:4000 API_KEY=demo-projects-key
//! cargo run --example projects -- 4000 &
//! cargo run -- serve --config examples/projects/toolrack.toml
//! ```

mod host;

use std::process::ExitCode;
use std::sync::Mutex;

use actix_web::HttpResponse;
use actix_web::http::StatusCode;
use actix_web::web::{self, Data, Json, Path, Query};
use serde::{Deserialize, Serialize};
use serde_json::json;

#[derive(Default)]
struct Tracker {
    projects: usize,
    tasks: Vec<Task>,
}

#[derive(Serialize)]
struct Task {
    id: String,
    project_id: String,
    title: &'static str,
    status: String,
}

#[derive(Deserialize)]
struct NewProject {
    name: String,
    description: Option<String>,
    template: String,
}

#[derive(Deserialize)]
struct Search {
    query: Option<String>,
    project_id: Option<String>,
    status: Option<String>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
struct Change {
    status: String,
}

type Store = Data<Mutex<Tracker>>;

fn main() -> ExitCode {
    let mut tracker = Tracker::default();
    tracker.add_project("scrum");
    let store: Store = Data::new(Mutex::new(tracker));
    host::serve("API_KEY", std::env::args().nth(1), move || {
        web::scope("/api/v1")
            .app_data(store.clone())
            .route("/projects", web::post().to(create_project))
            .route("/tasks", web::get().to(search_tasks))
            .route("/tasks/{id}", web::patch().to(update_task))
    })
}

impl Tracker {
    /// Adds a project with its template's first tasks, and returns its id.
    fn add_project(&mut self, template: &str) -> String {
        self.projects += 1;
        let project_id = format!("p{}", self.projects);
        let titles: &[_] = match template {
            "kanban" => &["Set up the board"],
            "scrum" => &["Write the backlog", "Plan the first sprint"],
            _ => &[],
        };
        for title in titles {
            let id = format!("t{}", self.tasks.len() + 1);
            self.tasks.push(Task {
                id,
                project_id: project_id.clone(),
                title,
                status: "todo".into(),
            });
        }
        project_id
    }
}

async fn create_project(store: Store, Json(new): Json<NewProject>) -> HttpResponse {
    let id = store.lock().unwrap().add_project(&new.template);
    HttpResponse::Created().json(json!({ "id": id, "name": new.name, "description": new.description, "template": new.template }))
}

async fn search_tasks(store: Store, Query(search): Query<Search>) -> HttpResponse {
    let tracker = store.lock().unwrap();
    let words = search.query.unwrap_or_default().to_lowercase();
    let mut tasks: Vec<_> = (tracker.tasks.iter())
        .filter(|task| task.title.to_lowercase().contains(&words))
        .filter(|task| {
            search
                .project_id
                .as_ref()
                .is_none_or(|id| *id == task.project_id)
        })
        .filter(|task| {
            search
                .status
                .as_ref()
                .is_none_or(|status| *status == task.status)
        })
        .collect();
    let total = tasks.len();
    tasks.truncate(search.limit.unwrap_or(total));
    HttpResponse::Ok()
        .insert_header(("X-Total-Count", total))
        .json(tasks)
}

async fn update_task(store: Store, id: Path<String>, Json(change): Json<Change>) -> HttpResponse {
    match store
        .lock()
        .unwrap()
        .tasks
        .iter_mut()
        .find(|task| task.id == *id)
    {
        Some(task) => {
            task.status = change.status;
            HttpResponse::Ok().json(task)
        }
        None => host::refuse(StatusCode::NOT_FOUND, "There is no such task."),
    }
}
