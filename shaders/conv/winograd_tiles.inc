/* An item is a vector of channels in one 3 by 3 tile of a channels-last image. */
@param Divisor vectors, Divisor tiles_across, Divisor tiles_down
@param uint first_tile, uint height, uint width, uint channels

struct Tile {
    uint row; /* in the matrix */
    uint image, y, x, channel;
};

Tile tile_of(uint item)
{
    Tile tile;
    tile.row = divide(item, args.vectors);
    tile.channel = (item - tile.row * args.vectors.value) * LANES;
    uint number = args.first_tile + tile.row, line = divide(number, args.tiles_across);
    tile.image = divide(line, args.tiles_down);
    tile.y = (line - tile.image * args.tiles_down.value) * 3u;
    tile.x = (number - line * args.tiles_across.value) * 3u;
    return tile;
}

uint pixel_at(Tile tile, uint y, uint x)
{
    return ((tile.image * args.height + y) * args.width + x) * args.channels + tile.channel;
}
