#include "support.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

static Path root;

Path path_in(Path folder, const char *name)
{
    Path path;
    int length = snprintf(path.text, sizeof path.text, "%s/%s", folder.text, name);
    ck_assert_int_lt(length, (int)sizeof path.text);
    return path;
}

static Path new_folder_in(Path parent)
{
    Path folder = path_in(parent, "scratch-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(folder.text));
    return folder;
}

Path scratch_folder(void)
{
    if (!*root.text)
        root = new_folder_in((Path){SCRATCH_PARENT});
    return new_folder_in(root);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    return remove(path);
}

void remove_scratch_folders(void)
{
    if (*root.text)
        nftw(root.text, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
