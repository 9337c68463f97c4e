"""Keeps a folder of generated sources up to date."""


def write_folder(folder, texts):
    """Make a folder hold just these texts, by path. Sphinx rereads only the files that changed."""
    wanted = {folder / name: text for name, text in texts.items()}
    for path in list(folder.rglob("*")):
        if path.is_file() and path not in wanted:
            path.unlink()
    for path, text in wanted.items():
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
