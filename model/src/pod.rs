//! What the path of a container's log says about its pod. A kubelet gives each log two names:
//!
//! ```text
//! …/pods/NAMESPACE_POD_UID/CONTAINER/0.log
//! …/containers/POD_NAMESPACE_CONTAINER-ID.log
//! ```

use crate::Origin;

/// The characters of the names that Kubernetes makes up. With no vowels, they spell no words.
const RANDOM_CHARS: &str = "bcdfghjklmnpqrstvwxz2456789";
const RANDOM_LEN: usize = 5;
/// A pod's name is cut short to this, keeping its random end.
const NAME_LEN_MAX: usize = 63;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PodField {
    Namespace,
    Workload,
    Pod,
    Container,
}

impl PodField {
    pub const ALL: [PodField; 4] =
        [PodField::Namespace, PodField::Workload, PodField::Pod, PodField::Container];

    pub fn name(self) -> &'static str {
        ["@namespace", "@workload", "@pod", "@container"][self as usize]
    }

    pub fn named(name: &[u8]) -> Option<PodField> {
        PodField::ALL.into_iter().find(|field| field.name().as_bytes() == name)
    }

    pub fn value(self, origin: &Origin) -> Option<&str> {
        let [namespace, pod, container] = names_in(&origin.path)?;
        Some(match self {
            PodField::Namespace => namespace,
            PodField::Workload => workload(pod, &origin.agent),
            PodField::Pod => pod,
            PodField::Container => container,
        })
    }
}

/// The namespace, the pod and the container. None of them can have an underscore.
fn names_in(path: &str) -> Option<[&str; 3]> {
    fn three(text: &str) -> Option<[&str; 3]> {
        let mut names = text.split('_');
        let three = [names.next()?, names.next()?, names.next()?];
        (names.next().is_none() && !three.contains(&"")).then_some(three)
    }
    let mut upwards = path.rsplit('/');
    match [upwards.next()?, upwards.next()?, upwards.next().unwrap_or(""), upwards.next().unwrap_or("")] {
        [_, container, folder, "pods"] => {
            three(folder).map(|[namespace, pod, _]| [namespace, pod, container])
        }
        [file, "containers", ..] => {
            let [pod, namespace, rest] = three(file)?;
            Some([namespace, pod, rest.rsplit_once('-')?.0])
        }
        _ => None,
    }
}

/// A pod's name without what its controller has added.
fn workload<'a>(pod: &'a str, node: &str) -> &'a str {
    let is_random = |text: &str| text.chars().all(|c| RANDOM_CHARS.contains(c));
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    // A static pod.
    if let Some(name) = pod.strip_suffix(node).and_then(|name| name.strip_suffix('-')) {
        return name;
    }
    let Some((name, last)) = pod.rsplit_once('-') else { return pod };
    match name.rsplit_once('-') {
        // A Deployment's has the hash of its template, and a CronJob's the minute of its start.
        Some((owner, middle))
            if last.len() == RANDOM_LEN
                && is_random(last)
                && (6..=10).contains(&middle.len())
                && (is_random(middle) || is_number(middle)) =>
        {
            owner
        }
        _ if is_random(last) && (last.len() == RANDOM_LEN || pod.len() == NAME_LEN_MAX) => name,
        // A StatefulSet's.
        _ if is_number(last) => name,
        _ => pod,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields(path: &str) -> String {
        let origin = Origin { agent: "node-1".into(), path: path.into() };
        PodField::ALL.map(|field| field.value(&origin).unwrap_or("-")).join(" ")
    }

    #[test]
    fn both_of_a_kubelets_names_are_read() {
        let pod = "shop api api-7d9f8b6c5d-x2v4q side-car";
        assert_eq!(fields("/var/log/pods/shop_api-7d9f8b6c5d-x2v4q_0c1e-77/side-car/0.log"), pod);
        assert_eq!(fields("/host/containers/api-7d9f8b6c5d-x2v4q_shop_side-car-9f8e7d.log"), pod);
        for path in
            ["/var/log/pods/notes/a/0.log", "/var/lib/docker/containers/9f/9f-json.log", "/a_b_c/d/e", ""]
        {
            assert_eq!(fields(path), "- - - -", "{path}");
        }
    }

    #[test]
    fn a_workload_is_a_pod_without_its_suffixes() {
        let long = "a".repeat(50);
        for (pod, name) in [
            ("web-shop-5c689d88bb-7xk2p", "web-shop"),
            ("fluent-bit-9zq4w", "fluent-bit"),
            ("kube-proxy-x7k2m", "kube-proxy"),
            ("db-0", "db"),
            ("nightly-report-29301840-b8n5t", "nightly-report"),
            ("kube-apiserver-node-1", "kube-apiserver"),
            ("debug-shell", "debug-shell"),
            ("single", "single"),
            (&format!("{long}-5c689d87xk2p"), &long),
        ] {
            assert_eq!(workload(pod, "node-1"), name);
        }
    }
}
