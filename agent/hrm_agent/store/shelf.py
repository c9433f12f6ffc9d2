"""The bundles that the store's studies were read by, so that no study is read by two."""

import tempfile
from pathlib import Path

from hrm_agent.contract.messages import Refused
from hrm_agent.errors import HrmError
from hrm_agent.learned import manifest
from hrm_agent.learned.bundle import SHIPPED, Bundle
from hrm_agent.store.writer import Store
from hrm_agent.study.record import Study


class Shelf:
    def __init__(self, store: Store, bundle: Bundle, folder: Path | None) -> None:
        self.newest = self._last_used = bundle
        self._store = store
        if not store.bundle_files(bundle.info.id):
            files = {
                name: ((folder or SHIPPED) / name).read_bytes()
                for name in (manifest.MANIFEST, *manifest.FILES)
            }
            with store.transaction():
                store.keep_bundle(bundle.info.id, files)

    def bundle_of(self, study: Study) -> Bundle:
        if study.model.id == self.newest.info.id:
            return self.newest
        if study.model.id != self._last_used.info.id:
            self._last_used = self._load(study.model.id)
        return self._last_used

    def _load(self, model_id: str) -> Bundle:
        try:
            with tempfile.TemporaryDirectory() as folder:
                for name, content in self._store.bundle_files(model_id).items():
                    Path(folder, Path(name).name).write_bytes(content)
                return Bundle.load(Path(folder))
        except HrmError, OSError:
            raise Refused(
                "model_unavailable",
                f"study_id: this study was read by model {model_id}, which no longer loads. "
                "Send its swallows under a new study_id.",
            ) from None
