from zipfile import ZipFile

from tuplet.io.table_files import read_table


def row(*cells, gap=0):
    empty = f'<table:table-cell table:number-columns-repeated="{gap}"/>' if gap else ""
    filled = [f'<table:table-cell office:value-type="string"><text:p>{c}</text:p></table:table-cell>' for c in cells]
    return f"<table:table-row>{empty}{''.join(filled)}</table:table-row>"


def test_an_opendocument_sheet_with_a_cell_in_its_far_corner(tmp_path):
    empty = '<table:table-row table:number-rows-repeated="1048573"><table:table-cell/></table:table-row>'
    sheet = f'<table:table table:name="S">{row("a", "b")}{row("x", "y")}{empty}{row("z", gap=16383)}</table:table>'
    with ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f"<office:document-content>{sheet}</office:document-content>")
    (found,) = read_table(tmp_path / "a.ods", lambda keys: "a" in keys)
    assert (found.line, found.cells["a"], found.cells["b"]) == (2, "x", "y")
