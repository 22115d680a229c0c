//! What a lock pins, as the engine takes it.

use rocsmith_catalog::{Host, Lock, LockedFile, Stack};
use rocsmith_diagnostic::Result;
use rocsmith_engine::{Digest, Layer, Pinned, Sysroot};

/// The sysroot that has `layer` of `stack`, and those below it.
pub fn locked_sysroot(stack: &Stack, lock: &Lock, host: Host, layer: &str) -> Result<Sysroot> {
    let chain = stack.layer_chain(layer)?;
    let layers = chain.iter().map(|each| {
        let packages = lock.packages(stack, host, &each.name)?.iter().map(|it| pinned(&it.file));
        Ok(Layer::new(&each.name, packages.collect::<Result<Vec<_>>>()?))
    });
    let sysroot = Sysroot::new(layers.collect::<Result<Vec<_>>>()?);
    let links = chain.iter().flat_map(|each| each.links(host));
    Ok(links.fold(sysroot, |sysroot, (path, target)| sysroot.link(&path, target)))
}

pub(crate) fn pinned(file: &LockedFile) -> Result<Pinned> {
    Ok(Pinned { path: file.path.clone(), digest: Digest::from_hex(&file.sha256, file.size)? })
}
