"""The files that come from declarations in the package. `make generated` writes them."""

from hawkeye_mem.install.configuration import package_file
from tests.support.project import PROJECT
from tests.support.shell_files import completion, manual_page


def files():
    return {
        "startd_cron/99-hawkeye-mem.conf": package_file(["/usr/bin/hawkeye-mem"]),
        "packaging/hawkeye-mem.1": manual_page(),
        "packaging/hawkeye-mem.bash": completion(),
    }


if __name__ == "__main__":
    for name, text in files().items():
        (PROJECT / name).write_text(text)
