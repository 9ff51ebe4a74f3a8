/* Lines along the middle axis of (outer, width, inner), numbered outer * inner + inner index, and
 * taken a vector at a time: the rows of a table, or an image's pixels in either layout. */
@param Divisor line_vectors, uint line_width

struct Piece {
    uint line, column;
};

/* Neighbouring items get neighbouring memory. */
Piece piece_of(uint item, Divisor inner)
{
    uint strip = divide(item, inner), outer = divide(strip, args.line_vectors);
    Piece piece;
    piece.line = outer * inner.value + (item - strip * inner.value);
    piece.column = (strip - outer * args.line_vectors.value) * LANES;
    return piece;
}

uint line_element(uint line, uint column, Divisor inner)
{
    uint outer = divide(line, inner);
    return (outer * args.line_width + column) * inner.value + (line - outer * inner.value);
}

#define load_piece(x, line, column, inner) load_strided(x, line_element(line, column, inner), (inner).value, args.line_width - (column))
#define store_piece(x, line, column, inner, vector) store_strided(x, line_element(line, column, inner), (inner).value, args.line_width - (column), vector)
