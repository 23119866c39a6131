"""Poses that are kept under a name."""

from prosregnet.scene.trus.presenter import FusionPresenter


def keep(presenter: FusionPresenter, name: str) -> None:
    presenter.ready().keep(name)
    _kept_changed(presenter)


def rename(presenter: FusionPresenter, name: str, new_name: str) -> None:
    presenter.ready().rename(name, new_name)
    _kept_changed(presenter)


def delete(presenter: FusionPresenter, name: str) -> None:
    del presenter.ready().kept[name]
    _kept_changed(presenter)


def go_back_to(presenter: FusionPresenter, name: str) -> None:
    presenter.move(presenter.ready().kept[name])


def _kept_changed(presenter: FusionPresenter) -> None:
    kept = presenter.ready().kept
    presenter.assess_kept()
    presenter.compare(presenter.compared if presenter.compared in kept else None)
    presenter.save()
