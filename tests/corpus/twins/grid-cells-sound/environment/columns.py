def to_number(letters):
    raise NotImplementedError


def to_letters(number):
    raise NotImplementedError
